// An X11 program for the tests of `run`: window egl|glx
//
// It clears its window to a new colour each frame, with a white square in the top left corner, and asks the X server
// what the window shows. Half way, it makes the window larger. It exits with 0 only if every picture was right.
#include <EGL/egl.h>
#include <GL/gl.h>
#include <GL/glx.h>
#include <X11/Xlib.h>
#include <X11/Xutil.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { SQUARE = 8, FRAMES = 8 };

// The server shows a frame at its next refresh.
static int comes_to_show(Display *display, Window window, int x, int y, unsigned long colour) {
    unsigned long found = 0;
    for (int tries = 0; tries < 500; tries++, usleep(10000)) {
        XImage *image = XGetImage(display, window, x, y, 1, 1, AllPlanes, ZPixmap);
        found = XGetPixel(image, 0, 0) & 0xffffff;
        XDestroyImage(image);
        if (found == colour) return 1;
    }
    printf("(%d, %d) is %06lx, not %06lx\n", x, y, found, colour);
    return 0;
}

int main(int count, char **arguments) {
    Display *display = XOpenDisplay(NULL);
    if (count != 2 || !display) return 2;
    int is_glx = !strcmp(arguments[1], "glx"), width = 50, height = 30;
    XVisualInfo *visual = glXChooseVisual(display, 0, (int[]){GLX_RGBA, GLX_DOUBLEBUFFER, GLX_RED_SIZE, 8, None});
    if (!visual) return 3;
    Window root = DefaultRootWindow(display);
    XSetWindowAttributes attributes = {.colormap = XCreateColormap(display, root, visual->visual, AllocNone)};
    Window window = XCreateWindow(display, root, 0, 0, width, height, 0, visual->depth, InputOutput, visual->visual,
                                  CWColormap, &attributes);
    XMapWindow(display, window);

    EGLDisplay egl = NULL;
    EGLSurface surface = NULL;
    if (is_glx) {
        if (!glXMakeCurrent(display, window, glXCreateContext(display, visual, NULL, True))) return 4;
    } else {
        EGLConfig config;
        EGLint found, wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_RED_SIZE, 8, EGL_NONE};
        egl = eglGetDisplay(display);
        if (!eglInitialize(egl, NULL, NULL) || !eglBindAPI(EGL_OPENGL_API)) return 4;
        if (!eglChooseConfig(egl, wanted, &config, 1, &found) || !found) return 4;
        surface = eglCreateWindowSurface(egl, config, window, NULL);
        if (!eglMakeCurrent(egl, surface, surface, eglCreateContext(egl, config, NULL, NULL))) return 4;
    }
    if (strcmp((const char *)glGetString(GL_VENDOR), "AMD")) return 5;

    for (int frame = 0; frame < FRAMES; frame++) {
        glDisable(GL_SCISSOR_TEST);
        glClearColor(frame / 255.0f, 0, 1, 1);
        glClear(GL_COLOR_BUFFER_BIT);
        glEnable(GL_SCISSOR_TEST);
        glScissor(0, height - SQUARE, SQUARE, SQUARE);
        glClearColor(1, 1, 1, 1);
        glClear(GL_COLOR_BUFFER_BIT);
        // Mesa hears of the new size by the end of this swap, and this frame still has the old one.
        int is_resized = frame == FRAMES / 2;
        if (is_resized) {
            XResizeWindow(display, window, width = 300, height = 70);
            XSync(display, False);
        }
        is_glx ? glXSwapBuffers(display, window) : (void)eglSwapBuffers(egl, surface);
        if (is_resized) continue;
        if (!comes_to_show(display, window, width - 1, height - 1, frame << 16 | 0xff)) return 6;
        if (!comes_to_show(display, window, SQUARE - 1, SQUARE - 1, 0xffffff)) return 7;
    }
    return 0;
}
