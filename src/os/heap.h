#pragma once

namespace freshet::os {

/// Keeps a long-lived process close to the memory that it uses. By default glibc has eight arenas for each core, over
/// which threads that come and go strew their blocks, and lets each keep up to 64 MB of a burst for good. Call it
/// before any thread starts.
void limit_heap_slack();

/// Gives the free pages of every arena back to the system.
void return_free_memory();

}  // namespace freshet::os
