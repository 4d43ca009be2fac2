// Speaks to the stand-in's render node as a driver does, and exits with the number of the first line that fails.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>
#include <amdgpu_drm.h>
#include <xf86drm.h>

#define CHECK(condition) if (!(condition)) return __LINE__

static int node;
static uint32_t timeline;

static int query(uint32_t what, void *answer, uint32_t bytes) {
    struct drm_amdgpu_info info = {.return_pointer = (uintptr_t)answer, .return_size = bytes, .query = what};
    return drmCommandWrite(node, DRM_AMDGPU_INFO, &info, sizeof info);
}

static void *signal_later(void *point) {
    usleep(20000);
    drmSyncobjTimelineSignal(node, &timeline, point, 1);
    return NULL;
}

int main(void) {
    enum { MAX_IBS = 0x22, UNKNOWN = 0x7f, FOR_SUBMIT = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT };
    drmDevicePtr device;
    CHECK(drmGetDevices2(0, &device, 1) == 1);
    node = open(device->nodes[DRM_NODE_RENDER], O_RDWR);

    uint32_t words[16] = {0}, fence, copy;
    CHECK(query(MAX_IBS, words, sizeof words) == 0 && words[AMDGPU_HW_IP_GFX] > 0 && words[AMDGPU_HW_IP_COMPUTE] > 0);
    CHECK(query(UNKNOWN, words, sizeof words) == -EINVAL);
    CHECK(drmCommandWriteRead(node, 0x3f, words, sizeof words) == -EINVAL);

    int file;
    CHECK(drmSyncobjCreate(node, 0, &fence) == 0 && drmSyncobjCreate(node, 0, &copy) == 0);
    CHECK(drmSyncobjWait(node, &fence, 1, 0, FOR_SUBMIT, NULL) == -ETIME);
    CHECK(drmSyncobjSignal(node, &fence, 1) == 0 && drmSyncobjExportSyncFile(node, fence, &file) == 0);
    CHECK(drmSyncobjImportSyncFile(node, copy, file) == 0 && drmSyncobjWait(node, &copy, 1, 0, 0, NULL) == 0);
    CHECK(drmSyncobjReset(node, &fence, 1) == 0 && drmSyncobjWait(node, &fence, 1, 0, FOR_SUBMIT, NULL) == -ETIME);

    uint64_t wanted = 3, reached = 7, found;
    pthread_t thread;
    CHECK(drmSyncobjCreate(node, 0, &timeline) == 0 && pthread_create(&thread, NULL, signal_later, &reached) == 0);
    CHECK(drmSyncobjTimelineWait(node, &timeline, &wanted, 1, INT64_MAX, FOR_SUBMIT, NULL) == 0);
    CHECK(drmSyncobjQuery(node, &timeline, &found, 1) == 0 && found == reached);
    CHECK(drmSyncobjTransfer(node, fence, 0, timeline, 7, 0) == 0 && drmSyncobjWait(node, &fence, 1, 0, 0, NULL) == 0);
    return 0;
}
