// An EGL program for the recorder's tests: quadrants FRAMES exit|poll|crash|hang
//
// Once, it uploads a texture of four colours and renders it, inverted, into a second texture. Each frame then shows
// that second texture on the left, and on the right a red of 4 times the frame's number.
#include <EGL/egl.h>
#include <GLES2/gl2.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIDE = 64 };

static const char *VERTEX = "attribute vec2 corner; varying vec2 uv;"
                            "void main() { uv = corner * 0.5 + 0.5; gl_Position = vec4(corner, 0.0, 1.0); }";
static const char *FRAGMENT = "precision highp float; varying vec2 uv;"
                              "uniform sampler2D image; uniform vec4 offset; uniform float scale;"
                              "void main() { gl_FragColor = offset + scale * vec4(texture2D(image, uv).rgb, 0.0); }";

static void attach(GLuint program, GLenum kind, const char *source) {
    GLuint shader = glCreateShader(kind);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

static GLuint texture(int side, const void *texels) {
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(GL_TEXTURE_2D, name);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, side, side, 0, GL_RGBA, GL_UNSIGNED_BYTE, texels);
    return name;
}

static void draw(GLuint program, int left, float red, float green_and_blue, float scale) {
    glViewport(left, 0, SIDE, SIDE);
    glUniform4f(glGetUniformLocation(program, "offset"), red, green_and_blue, green_and_blue, 1);
    glUniform1f(glGetUniformLocation(program, "scale"), scale);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
}

// Asks without waiting, as a program does that has other work.
static int becomes_idle(EGLDisplay display) {
    EGLSync fence = eglCreateSync(display, EGL_SYNC_FENCE, NULL);
    glFlush();
    for (int tries = 0; tries < 10000; tries++, usleep(1000))
        if (eglClientWaitSync(display, fence, 0, 0) == EGL_CONDITION_SATISFIED) return 1;
    return 0;
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT,
                       EGL_RED_SIZE, 8, EGL_ALPHA_SIZE, 8, EGL_NONE};
    EGLConfig config;
    EGLint found;
    if (!eglInitialize(display, NULL, NULL) || !eglChooseConfig(display, wanted, &config, 1, &found)) return 3;
    EGLint size[] = {EGL_WIDTH, 2 * SIDE, EGL_HEIGHT, SIDE, EGL_NONE};
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    EGLContext context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE});
    if (!eglMakeCurrent(display, surface, surface, context)) return 4;

    GLuint program = glCreateProgram(), framebuffer;
    attach(program, GL_VERTEX_SHADER, VERTEX);
    attach(program, GL_FRAGMENT_SHADER, FRAGMENT);
    glLinkProgram(program);
    glUseProgram(program);
    static const float corners[] = {-1, -1, 1, -1, -1, 1, 1, 1};
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners);
    glEnableVertexAttribArray(0);

    GLuint inverted = texture(SIDE, NULL);
    static const unsigned char red_green_blue_black[] = {255, 0, 0, 255, 0, 255, 0, 255, 0, 0, 255, 255, 0, 0, 0, 255};
    texture(2, red_green_blue_black);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, inverted, 0);
    draw(program, 0, 1, 1, -1);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glBindTexture(GL_TEXTURE_2D, inverted);

    for (int frame = 0; frame < atoi(arguments[1]); frame++) {
        draw(program, 0, 0, 0, 1);
        draw(program, SIDE, 4 * frame / 255.0f, 0, 0);
        eglSwapBuffers(display, surface);
    }
    if (!strcmp(arguments[2], "exit")) return 0;
    if (!strcmp(arguments[2], "poll")) {
        draw(program, 0, 0, 0, 1);
        if (becomes_idle(display)) eglSwapBuffers(display, surface);
        return 0;
    }

    // Work that is never submitted, which the capture must not have.
    draw(program, SIDE, 1, 1, 0);
    printf("drawn by %d\n", getpid());
    fflush(stdout);
    if (!strcmp(arguments[2], "crash")) raise(SIGSEGV);
    sleep(60);
}
