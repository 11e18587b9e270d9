/* Stands in for NVIDIA's driver, as one for CUDA 12.2 that shows a GPU of 1 GB and can do nothing
 * with it. FAKE_DRIVER_ERROR makes it fail at the start. */
#include <stdlib.h>
#include <string.h>

int cuInit(unsigned flags) {
  const char* error = getenv("FAKE_DRIVER_ERROR");
  return flags != 0 || error == NULL ? 0 : atoi(error);
}

int cuDriverGetVersion(int* version) {
  *version = 12020;
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = 1;
  return 0;
}

int cuDeviceGet(int* device, int index) {
  *device = index;
  return 0;
}

int cuDeviceGetUuid_v2(char* uuid, int device) {
  memset(uuid, 'a' + device, 16);
  return 0;
}

int cuDeviceTotalMem_v2(size_t* bytes, int device) {
  *bytes = device == 0 ? 1000000000 : 0;
  return 0;
}
