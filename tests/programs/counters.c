// An OpenGL ES program for the tests of `run`: counters ROUNDS [hang|sandbox]
//
// Each round, a compute shader adds to words of a large buffer, and the program checks them and a fence. It then
// writes the first word's old value over the GPU's. At the end it draws the words as a colour, and prints the pixel.
#include <EGL/egl.h>
#include <GLES3/gl31.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WORDS = 1 << 22, LAST = WORDS - 1 };

#define HEAD "#version 310 es\nprecision highp float;"
#define WORDS_BLOCK "layout(std430, binding = 0) buffer Words { uint words[]; };"

static GLuint link_program(int count, const GLenum *kinds, const char **sources) {
    GLuint program = glCreateProgram();
    for (int index = 0; index < count; index++) {
        GLuint shader = glCreateShader(kinds[index]);
        glShaderSource(shader, 1, &sources[index], NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    return program;
}

// As in a container, or on an older kernel.
static int forbid_userfaultfd(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

int main(int count, char **arguments) {
    const char *mode = count == 3 ? arguments[2] : "";
    if (count < 2 || (!strcmp(mode, "sandbox") && !forbid_userfaultfd())) return 2;
    EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
    EGLint found, wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    EGLConfig config;
    if (!eglInitialize(display, NULL, NULL) || !eglChooseConfig(display, wanted, &config, 1, &found)) return 3;
    EGLSurface surface = eglCreatePbufferSurface(display, config, (EGLint[]){EGL_WIDTH, 4, EGL_HEIGHT, 4, EGL_NONE});
    EGLContext context = eglCreateContext(display, config, NULL, (EGLint[]){EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE});
    if (!eglMakeCurrent(display, surface, surface, context)) return 4;

    enum { READ_WRITE_PERSISTENT_COHERENT = 0xc3 };
    void (*storage)(GLenum, GLsizeiptr, const void *, GLbitfield) = (void *)eglGetProcAddress("glBufferStorageEXT");
    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    storage(GL_SHADER_STORAGE_BUFFER, 4 * WORDS, NULL, READ_WRITE_PERSISTENT_COHERENT);
    volatile GLuint *words = glMapBufferRange(GL_SHADER_STORAGE_BUFFER, 0, 4 * WORDS, READ_WRITE_PERSISTENT_COHERENT);
    words[0] = words[1] = 0;

    const char *add = HEAD "layout(local_size_x = 1) in;" WORDS_BLOCK
                           "void main() { words[0] += 5u; words[1] += words[words.length() - 1]; }";
    glUseProgram(link_program(1, (GLenum[]){GL_COMPUTE_SHADER}, &add));
    for (GLuint round = 1, sum = 0; round <= (GLuint)atoi(arguments[1]); round++) {
        sum += words[LAST] = round;
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
        if (glClientWaitSync(fence, GL_SYNC_FLUSH_COMMANDS_BIT, 60000000000) == GL_TIMEOUT_EXPIRED) return 5;
        if (words[0] != 5 || words[1] != sum) return 6;
        words[0] = 0;
    }

    const char *show[] = {
        HEAD "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1); }",
        HEAD WORDS_BLOCK "out vec4 colour; void main() { colour = vec4(words[0], words[1], 9, 255) / 255.0; }"};
    glUseProgram(link_program(2, (GLenum[]){GL_VERTEX_SHADER, GL_FRAGMENT_SHADER}, show));
    glDrawArrays(GL_TRIANGLES, 0, 3);
    unsigned char pixel[4];
    glReadPixels(1, 1, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
    printf("%d %d %d\n", pixel[0], pixel[1], pixel[2]);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    eglSwapBuffers(display, surface);
    if (!strcmp(mode, "hang")) {
        printf("%d\n", getpid());
        fflush(stdout);
        sleep(600);
    }
    return 42;
}
