#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/memory_budget.h"
#include "base/time.h"
#include "config/gateway_options.h"
#include "net/tls.h"

namespace freshet::gateway {

/// Is told what happens on a Transport, never from within a call to it.
class TransportUser {
 public:
  virtual ~TransportUser() = default;

  virtual void on_data(std::string_view bytes) = 0;

  /// The peer will send no more. It may still be listening.
  virtual void on_end() = 0;

  /// The stream has closed.
  virtual void on_broken(std::string_view why) = 0;
};

/// A connection. No call waits. Only for the loop's thread.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual void start(std::weak_ptr<TransportUser> user) = 0;

  /// Queues `bytes`. All that is queued in one turn of the loop goes in one write.
  virtual void send(std::string_view bytes) = 0;

  /// Begins that write now, unless another is under way.
  virtual void flush() = 0;
  virtual std::size_t unsent() const = 0;

  /// While this stays the same, nothing that was queued meanwhile has left.
  virtual std::uint64_t writes_begun() const = 0;

  /// Asks the system whether the peer has hung up, which the user may not have been told yet.
  virtual bool has_hung_up() = 0;

  virtual void pause_reading(bool paused) = 0;

  /// Tells the peer, after what is queued, that no more will come. Reading goes on.
  virtual void send_end() = 0;

  /// After either, the user is told nothing more. The second gives the peer a few seconds to take what is queued.
  virtual void close() = 0;
  virtual void close_after_sending() = 0;
};

/// Runs callbacks one at a time, on the thread that calls run(). Only post() and stop() are for other threads.
class EventLoop {
 public:
  using Task = std::function<void()>;
  /// A connection that has been accepted, and has no loop yet. Call it at most once, on the thread of the loop that is
  /// to serve it. It returns null if that fails.
  using Accepted = std::function<std::shared_ptr<Transport>(EventLoop&)>;
  using OnAccept = std::function<void(Accepted)>;

  /// What its transports have yet to send is charged to `budget`.
  static std::unique_ptr<EventLoop> make(MemoryBudget& budget);
  virtual ~EventLoop() = default;

  virtual void run() = 0;
  virtual void stop() = 0;
  virtual void post(Task task) = 0;
  virtual void after(Duration delay, Task task) = 0;

  /// It connects once it is started. What is sent before then waits. `tls` may be null.
  virtual std::shared_ptr<Transport> connect(const std::string& host, std::uint16_t port,
                                             const net::TlsClient* tls) = 0;

  /// Every listener has the TLS of the first. Throws ConfigError or ConnectionError.
  virtual void listen(const config::Listen& where, OnAccept on_accept) = 0;
  /// For the connections to come. Throws ConfigError, having changed nothing.
  virtual void renew_tls(const config::Listen& where) = 0;
  virtual void stop_listening() = 0;
};

/// Whether only this machine can reach `host`. Throws ConnectionError.
bool is_loopback(const std::string& host);

/// Throws ConfigError unless the listener's certificate and key, if it has any, can be used.
void check_tls(const config::Listen& where);

}  // namespace freshet::gateway
