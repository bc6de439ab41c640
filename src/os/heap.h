#pragma once

namespace freshet::os {

/// Has large blocks go back to the system when they are freed. By default glibc raises its thresholds to the largest
/// block so far, and each thread's heap then keeps up to 64 MB of a burst for good. Call it before any thread starts.
void return_large_blocks();

/// Gives the free pages of every thread's heap back to the system.
void return_free_memory();

}  // namespace freshet::os
