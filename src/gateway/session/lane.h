#pragma once

namespace freshet::gateway {

/// A client's requests must take effect in order. Those of one lane do so although they are under way together, since
/// they take the same steps over one link, or only read. One of another lane waits until they have been answered.
enum class Lane { alone, shared_reads, shared_link, own_link, read, guard, drop, defer, memo };

}  // namespace freshet::gateway
