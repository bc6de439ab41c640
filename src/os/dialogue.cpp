#include "os/dialogue.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace freshet::os {
namespace {

constexpr std::size_t kPipeBytes = 65'536;

/// Returns false at the pipe's end.
bool append_from(const net::Descriptor& pipe, std::string& text) {
  std::array<char, kPipeBytes> buffer;
  const ssize_t size = ::read(pipe.get(), buffer.data(), buffer.size());
  if (size > 0) text.append(buffer.data(), static_cast<std::size_t>(size));
  return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace

Dialogue::Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0)
    throw Error("Cannot make a pipe: " + std::system_category().message(errno) + ".");
  reader = net::Descriptor(ends[0]);
  writer = net::Descriptor(ends[1]);
}

Dialogue::Dialogue(const ProcessOptions& options, std::stop_token stop)
    : stop_(std::move(stop)), process_(options, {input_.reader.get(), output_.writer.get(), errors_.writer.get()}) {
  output_.writer = {};
  errors_.writer = {};
  for (const int ours : {input_.writer.get(), output_.reader.get(), errors_.reader.get()})
    ::fcntl(ours, F_SETFL, O_NONBLOCK);
}

void Dialogue::send(std::string_view bytes, Instant deadline) {
  while (true) {
    const ssize_t sent = ::write(input_.writer.get(), bytes.data(), bytes.size());
    if (sent > 0) bytes.remove_prefix(static_cast<std::size_t>(sent));
    if (bytes.empty()) return;
    await(true, deadline);
    if (unread_.size() > kPipeBytes) throw FormatError("printed before it had read its input");
  }
}

std::string Dialogue::receive(std::size_t size, Instant deadline) {
  while (unread_.size() < size) await(false, deadline);
  std::string bytes = std::exchange(unread_, unread_.substr(size));
  bytes.resize(size);
  return bytes;
}

std::string Dialogue::receive_line(std::size_t longest, Instant deadline) {
  while (unread_.find('\n') == std::string::npos && unread_.size() <= longest) await(false, deadline);
  const std::size_t end = unread_.find('\n');
  if (end > longest) throw FormatError("printed a line that is too long");
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

std::string Dialogue::last_complaint() {
  read_errors();
  return one_line(trim(complaint_));
}

void Dialogue::await(bool sending, Instant deadline) {
  constexpr Millis kBetweenLooksAtStop(100);
  if (stop_.stop_requested()) throw Stopped();
  const Duration left = deadline - now();
  if (left <= Duration(0)) throw FormatError("did not answer in time");
  // poll() passes over a negative descriptor.
  std::array<pollfd, 3> watched{{{output_.reader.get(), POLLIN, 0},
                                 {errors_.reader.get(), POLLIN, 0},
                                 {sending ? input_.writer.get() : -1, POLLOUT, 0}}};
  const Millis pause = std::min(std::chrono::ceil<Millis>(left), kBetweenLooksAtStop);
  if (::poll(watched.data(), watched.size(), static_cast<int>(pause.count())) <= 0) return;
  if (watched[1].revents != 0) read_errors();
  if (watched[0].revents != 0 && !append_from(output_.reader, unread_)) throw FormatError("ended");
}

void Dialogue::read_errors() {
  constexpr std::size_t kKeptBytes = 400;
  if (errors_.reader && !append_from(errors_.reader, complaint_)) errors_.reader = {};
  if (complaint_.size() > kKeptBytes) complaint_.erase(0, complaint_.size() - kKeptBytes);
}

}  // namespace freshet::os
