#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gateway/auth/login.h"
#include "gateway/io/client_memory.h"
#include "gateway/io/event_loop.h"
#include "redis/resp/framer.h"
#include "redis/resp/resp_parser.h"

namespace freshet::gateway {

/// One pipelined connection to Redis, or "link". It never reconnects, so all its commands reach one server process, in
/// order. Each callback is called once, in order, and never from within a call. Once the link is lost, it gets error
/// replies.
class UpstreamConnection final : public TransportUser, public std::enable_shared_from_this<UpstreamConnection> {
 public:
  using OnFrame = std::function<void(std::string_view reply)>;
  using OnReplies = std::function<void(std::span<redis::Reply> replies)>;

  /// What all links have in common. It must outlive the loop's run.
  struct Context {
    EventLoop& loop;
    ClientMemory& memory;
    std::size_t most_bytes;  ///< For a reply to send().
    Login own_login;         ///< The gateway's.
  };

  static std::shared_ptr<UpstreamConnection> open(const Context& context, const redis::Endpoint& endpoint,
                                                  const Login& login);
  /// One that is lost from the start.
  static std::shared_ptr<UpstreamConnection> unopened(const Context& context, std::string address,
                                                      std::string_view why);
  UpstreamConnection(const Context& context, std::string address, std::shared_ptr<Transport> transport);
  ~UpstreamConnection() override;

  /// Sends one command, whose reply is wanted as it is.
  void send(std::string_view command, OnFrame on_reply);

  void send(const redis::Request& command, OnFrame on_reply);
  /// Sends a command that may block. `received` is called once nothing that is sent on another link can overtake it.
  void send_blocking(std::string_view command, OnFrame on_reply, const std::function<void()>& received);
  /// Sends some commands, and parses their replies.
  void ask(const redis::Pipeline& commands, OnReplies on_replies);

  /// Has Redis begin on what has been sent, and not wait for the end of the loop's turn.
  void flush() { transport_->flush(); }

  /// Commands that are sent while this stays the same have not left yet.
  std::uint64_t batch() const { return transport_->writes_begun(); }

  bool lost() const { return !failure_.empty(); }
  /// As lost(), but it also knows what the loop has yet to read. It takes a system call.
  bool is_closed() { return lost() || transport_->has_hung_up(); }
  const std::string& failure() const { return failure_; }  ///< The error that its commands get.
  std::uint64_t bytes_received() const { return bytes_received_; }
  bool was_refused() const { return refused_; }  ///< Redis would not take its login.
  bool idle() const { return waiting_.empty(); }

  /// Gives the link up if a reply has been due for `patience`, with nothing heard.
  void watch(Duration patience);

  /// Whether, at the last watch(), a reply had been due since the one before.
  bool overdue() const { return !waiting_.empty() && now() > last_heard_ + Millis(500); }

  /// Sends a PING unless it is busy or has just sent one, since Redis may close idle connections.
  void keep_alive(std::function<void()> then);

  /// Sends no more. Redis answers what it can, drops a command that is blocked, and closes the link.
  void finish();

  /// Ends it, as a loss would.
  void give_up(std::string_view why);

  /// For when the loop has stopped: they may hold the link, which would then never be freed.
  void forget_callbacks() { waiting_.clear(); }

  /// Sees each frame first, once logged in, and returns whether it took it: such a frame answers no command.
  std::function<bool(std::string_view frame)> on_push;
  /// Is called once Redis has taken its login, if that has any commands.
  std::function<void()> on_ready;
  /// Is called after the waiting callbacks.
  std::function<void()> on_lost;

 private:
  struct Waiting {
    OnFrame on_frame;
    OnReplies on_replies;
    std::size_t count = 1;
  };

  void on_data(std::string_view bytes) override;
  void on_end() override { give_up("it closed the connection"); }
  void on_broken(std::string_view why) override { give_up(why); }

  void queue(std::string_view commands, Waiting waiting);
  void write(std::string_view bytes);
  void end(std::string failure);
  void keep_to_memory();
  void take_reply(std::string_view& bytes);
  void greet(const Login& login);
  void greeted(Login login, std::span<const redis::Reply> replies);
  void refuse(const Waiting& waiting) const;

  const Context& context_;
  std::string address_;
  std::shared_ptr<Transport> transport_;
  redis::Framer framer_;
  MemoryCharge charge_;
  std::uint64_t bytes_received_ = 0;
  redis::RespParser parser_;
  std::vector<redis::Reply> replies_;
  std::deque<Waiting> waiting_;
  /// After a failed login they would run as another user, or in another database.
  std::optional<std::string> held_;
  std::string failure_;
  bool refused_ = false;
  bool finishing_ = false;
  Instant last_ping_ = now();
  bool heard_ = true;
  Instant last_heard_ = now();
};

/// Whether `error`, with or without its "-", is the gateway's own for a link that has been lost.
bool is_link_loss(std::string_view error);
/// Whether it says that Redis is away, or serves nobody for now.
bool is_outage(std::string_view error);

/// The first error among `replies`, in wire form; empty if there is none.
std::string first_error(std::span<const redis::Reply> replies);

}  // namespace freshet::gateway
