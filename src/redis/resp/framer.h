#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::redis {

/// The error, in wire form, that stands in for a reply of over `max_output` bytes.
std::string too_long_reply(std::size_t max_output);

/// Cuts what Redis sends into whole replies, byte for byte, without building their values.
class Framer {
 public:
  /// A reply of over `most_bytes` is dropped as it arrives, and an error stands in for it.
  explicit Framer(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  /// Takes bytes off the front of `input` until a reply is complete. It is valid until `input`'s bytes change or the
  /// next call. Throws FormatError.
  std::optional<std::string_view> next(std::string_view& input);

  /// For the replies to come.
  void set_limit(std::size_t most_bytes) { most_bytes_ = most_bytes; }
  /// The memory that the unfinished reply takes.
  std::size_t held() const { return frame_.capacity(); }
  /// Drops the unfinished reply as it arrives. `error`, which is in wire form, stands in for it.
  void drop(std::string error);

  /// Frees the last reply.
  void release() {
    if (values_missing_ == 0) std::string().swap(frame_);
  }

 private:
  void read_header(std::string_view& input);

  std::size_t most_bytes_;
  std::string frame_;
  std::size_t size_ = 0;
  bool is_dropped_ = false;
  std::string header_;  ///< As much of the current line as can matter.
  std::size_t values_missing_ = 0;
  std::size_t bytes_missing_ = 0;
};

/// The elements of a whole reply, which they refer to; nothing if it is no array or push.
std::optional<std::vector<std::string_view>> elements_of(std::string_view frame);

}  // namespace freshet::redis
