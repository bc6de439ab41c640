#include "os/heap.h"

#include <malloc.h>

namespace freshet::os {

void return_large_blocks() {
#ifdef __GLIBC__
  // Above the follower's batches, which would otherwise be mapped anew each time.
  constexpr int kLargeBlock = 2 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargeBlock);
  mallopt(M_TRIM_THRESHOLD, 2 * kLargeBlock);
#endif
}

void return_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace freshet::os
