#include "os/heap.h"

#include <malloc.h>

#include <algorithm>
#include <thread>

namespace freshet::os {

void limit_heap_slack() {
#ifdef __GLIBC__
  // Above the follower's batches, which would otherwise be mapped anew each time.
  constexpr int kLargeBlock = 2 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargeBlock);
  mallopt(M_TRIM_THRESHOLD, kLargeBlock / 2);
  mallopt(M_ARENA_MAX, std::max(2, static_cast<int>(std::thread::hardware_concurrency())));
#endif
}

void return_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace freshet::os
