#pragma once

#include <poll.h>

#include <algorithm>
#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <utility>
#include <vector>

#include "gateway/io/event_loop.h"

// Only event_loop.cpp includes this, since Asio is slow to compile.

namespace freshet::gateway {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using TcpSocket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;
using TlsSocket = asio::ssl::stream<TcpSocket>;
using ErrorCode = boost::system::error_code;

template <class Socket>
class AsioTransport final : public Transport, public std::enable_shared_from_this<AsioTransport<Socket>> {
 public:
  /// Makes the socket ready for data, by connecting or by a handshake, and then calls its second argument.
  using Open = std::function<void(Socket&, std::function<void(const ErrorCode&)>)>;

  AsioTransport(Socket socket, MemoryBudget& budget, Open open)
      : socket_(std::move(socket)), timer_(socket_.get_executor()), open_(std::move(open)), charge_(&budget) {}

  void start(std::weak_ptr<TransportUser> user) override {
    user_ = std::move(user);
    break_after(kOpenWithin);
    std::exchange(open_, nullptr)(socket_,
                                  [self = this->shared_from_this()](const ErrorCode& error) { self->opened(error); });
  }

  void send(std::string_view bytes) override {
    if (closed_ || ending_ || bytes.empty()) return;
    if (queued_.empty() || queued_.back().size() + bytes.size() > kLargestBuffer)
      queued_.emplace_back().reserve(std::max(bytes.size(), std::min(last_write_, kMostReserved)));
    queued_.back() += bytes;
    unsent_ += bytes.size();
    // All loops share the budget, and so little will nearly always have gone by the end of this turn.
    if (writing_ || !ready_ || unsent_ > kLargestBuffer) charge_.set(unsent_);
    if (std::exchange(posted_, true)) return;
    asio::post(socket_.get_executor(), [self = this->shared_from_this()] {
      self->posted_ = false;
      self->flush();
    });
  }

  void flush() override {
    if (ready_ && !writing_) write();
  }

  std::size_t unsent() const override { return closed_ ? 0 : unsent_; }
  std::uint64_t writes_begun() const override { return writes_begun_; }

  bool has_hung_up() override {
    pollfd question{.fd = socket_.lowest_layer().native_handle(), .events = POLLRDHUP};
    return closed_ || ::poll(&question, 1, 0) != 0;
  }

  void pause_reading(bool paused) override {
    paused_ = paused;
    read();
  }

  void send_end() override {
    ending_ = true;
    flush();
  }

  void close() override {
    user_.reset();
    closed_ = true;
    queued_.clear();
    charge_.set(0);
    ErrorCode ignored;
    std::ignore = socket_.lowest_layer().close(ignored);
    timer_.cancel();
  }

  void close_after_sending() override {
    user_.reset();
    closing_ = ending_ = true;
    if (closed_ || !ready_) return;
    break_after(kSendWithin);
    flush();
    pause_reading(false);
  }

 private:
  static constexpr std::size_t kSmallestBuffer = 1024;
  static constexpr std::size_t kLargestBuffer = 64 * std::size_t{1024};
  static constexpr std::size_t kMostReserved = 8 * std::size_t{1024};
  static constexpr Duration kOpenWithin = std::chrono::seconds(5);
  static constexpr Duration kSendWithin = std::chrono::seconds(10);

  void opened(const ErrorCode& error) {
    if (error || closed_) return fail(error);
    ErrorCode ignored;
    std::ignore = socket_.lowest_layer().set_option(Tcp::no_delay(true), ignored);
    std::ignore = socket_.lowest_layer().set_option(Tcp::socket::keep_alive(true), ignored);
    for (const auto& [option, value] : {std::pair(TCP_KEEPIDLE, 60), {TCP_KEEPINTVL, 10}, {TCP_KEEPCNT, 3}}) {
      setsockopt(socket_.lowest_layer().native_handle(), IPPROTO_TCP, option, &value, sizeof(value));
    }
    std::ignore = socket_.lowest_layer().non_blocking(true, ignored);
    ready_ = true;
    timer_.cancel();
    if (closing_) break_after(kSendWithin);
    write();
    read();
  }

  void break_after(Duration delay) {
    timer_.expires_after(delay);
    timer_.async_wait([self = this->shared_from_this()](const ErrorCode& error) {
      if (!error && (!self->ready_ || self->closing_)) self->fail(asio::error::timed_out);
    });
  }

  void fail(const ErrorCode& error) {
    const std::shared_ptr<TransportUser> user = user_.lock();
    close();
    if (user) user->on_broken(error.message());
  }

  void read() {
    if (!ready_ || closed_ || ended_ || paused_ || std::exchange(reading_, true)) return;
    socket_.async_read_some(
        asio::buffer(buffer_),
        [self = this->shared_from_this()](const ErrorCode& error, std::size_t size) { self->received(error, size); });
  }

  void received(const ErrorCode& error, std::size_t size) {
    ended_ = error == asio::error::eof;
    if (error && (!ended_ || (closing_ && unsent_ == 0))) return fail(error);
    if (const std::shared_ptr<TransportUser> user = user_.lock())
      ended_ ? user->on_end() : user->on_data({buffer_.data(), size});
    fit_buffer(size);
    reading_ = false;
    read();
  }

  // Most connections are idle, and keep their buffer all the while.
  void fit_buffer(std::size_t size) {
    const bool is_full = size == buffer_.size();
    // A short read after a full one is only its rest. To shrink for that would cut the next pipeline in two again.
    const bool is_rest = std::exchange(was_full_, is_full);
    if (is_full && size < kLargestBuffer) {
      buffer_ = std::vector<char>(4 * size);
    } else if (!is_rest && buffer_.size() > kSmallestBuffer && size < buffer_.size() / 16) {
      buffer_ = std::vector<char>(buffer_.size() / 4);
    }
  }

  void write() {
    sending_.clear();
    std::size_t done = 0;
    if (!queued_.empty() && !closed_) {
      ++writes_begun_;
      last_write_ = queued_.front().size();
      sending_.swap(queued_);
      if constexpr (std::is_same_v<Socket, TcpSocket>) done = write_at_once();
    }
    writing_ = !sending_.empty();
    if (writing_) charge_.set(unsent_);
    if (writing_) return write_part(0, done);
    if (ending_) end_sending();
  }

  // Nearly always the socket takes it all. An error will come again from the rest.
  // Returns how much of the first part has gone.
  std::size_t write_at_once() {
    ErrorCode ignored;
    const std::size_t size = socket_.write_some(asio::buffer(sending_.front()), ignored);
    // Moving the rest of a large part to its front would take longer than sending it.
    if (size < sending_.front().size()) return size;
    sent(size);
    sending_.erase(sending_.begin());
    return 0;
  }

  void sent(std::size_t size) {
    unsent_ -= size;
    if (!closed_) charge_.set(unsent_);
  }

  void write_part(std::size_t index, std::size_t done = 0) {
    asio::async_write(socket_, asio::buffer(sending_[index]) + done,
                      [self = this->shared_from_this(), index](const ErrorCode& error, std::size_t /*size*/) {
                        if (error) return self->fail(error);
                        self->sent(self->sending_[index].size());
                        std::string().swap(self->sending_[index]);
                        index + 1 < self->sending_.size() ? self->write_part(index + 1) : self->write();
                      });
  }

  // Closing with input unread would reset the connection, and the peer could lose the last reply.
  void end_sending() {
    if (closing_ && (ended_ || closed_)) return close();
    ErrorCode ignored;
    std::ignore = socket_.lowest_layer().shutdown(Tcp::socket::shutdown_send, ignored);
    if (closing_) break_after(std::chrono::seconds(1));
  }

  Socket socket_;
  asio::steady_timer timer_;
  Open open_;
  MemoryCharge charge_;
  std::weak_ptr<TransportUser> user_;
  std::vector<char> buffer_ = std::vector<char>(kSmallestBuffer);
  std::vector<std::string> queued_;
  std::vector<std::string> sending_;
  std::size_t unsent_ = 0;
  std::size_t last_write_ = 0;  ///< The next is likely to be as long.
  std::uint64_t writes_begun_ = 0;
  bool was_full_ = false;
  bool ready_ = false;
  bool reading_ = false;
  bool posted_ = false;
  bool writing_ = false;
  bool paused_ = false;
  bool ended_ = false;   ///< The input.
  bool ending_ = false;  ///< The output.
  bool closing_ = false;
  bool closed_ = false;
};

}  // namespace freshet::gateway
