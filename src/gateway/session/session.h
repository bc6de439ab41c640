#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "gateway/cluster/cluster_relay.h"
#include "gateway/near/own_changes.h"
#include "gateway/session/caller.h"
#include "gateway/session/reply_queue.h"
#include "gateway/session/subscriptions.h"
#include "gateway/session/transaction.h"
#include "gateway/session/worker_context.h"

namespace freshet::gateway {

/// One client's connection. session.cpp has its flow of bytes and its limits, session_requests.cpp what each request
/// does, session_transactions.cpp the same from MULTI to EXEC, session_logins.cpp how it is let in, and
/// session_links.cpp its links to Redis. Only for the loop's thread.
class Session final : public Caller,
                      public TransportUser,
                      public ClientMemory::Client,
                      public std::enable_shared_from_this<Session> {
 public:
  /// With more requests unanswered, it reads no further.
  static constexpr std::size_t kDeepestPipeline = 1024;

  /// `level` is that of the port, if it has one.
  Session(WorkerContext& context, std::shared_ptr<Transport> transport, std::optional<model::Level> level,
          std::function<void(Session*)> on_closed);

  /// Starts no more requests, and closes once the running ones are answered.
  void wind_down();
  void close();
  /// Starts the requests that can start now.
  void advance();
  const std::shared_ptr<Transport>& transport() const { return transport_; }

  void pass(const redis::Request& request, UpstreamConnection::OnFrame on_reply) override;
  void note_answer(std::uint64_t request, std::string_view reply) override;
  void go_on() override;
  bool closed() const override { return closed_; }
  std::size_t unsent() const override { return queue_.reply_bytes(); }
  std::size_t freeable() const override;
  void refuse() override;

 private:
  enum class Replies { on, off, skip_one };

  void on_data(std::string_view bytes) override;
  void on_end() override;
  void on_broken(std::string_view /*why*/) override { on_end(); }

  void parse(std::string_view& bytes);
  bool has_room() const;
  bool is_admitted() const { return own_link_ || (auth_session_ && auth_session_->is_valid()); }
  /// With a password that will do for a new link.
  Login usable_login() const;
  void authenticate();
  void authenticated(bool admitted, std::string_view reply);
  /// Whether the gateway could answer by itself, for a client that Redis has not let in.
  bool can_do_without_redis(const redis::Request& request) const;
  /// Whether it could accept a request that changes the login.
  bool can_log_in_without_redis(const redis::Request& request) const;
  void hang_up_after(std::string last_words);
  void unblock();
  void check_output();
  void keep_to_memory();

  /// Starts the GETs at the front of `bytes` that are near hits or for GetBatcher, and need not wait, with no Request
  /// or RequestPlan for each.
  void start_gets(std::string_view& bytes);
  /// Returns false if it must wait.
  bool try_start(const redis::Request& request);
  /// The steps of try_start() that may find that it must.
  bool is_let_in(const Command& command, const redis::Request& request);
  bool has_turn(const Command& command, const redis::Request& request, const RequestPlan& plan, Lane lane);
  RequestPlan plan_of(const Command& command, const redis::Request& request, bool has_level = false) const;
  RequestPlan plan_of_leveled(const redis::Request& request) const;
  Lane lane_of(const Command& command, const redis::Request& request, const RequestPlan& plan) const;
  void start(const Command& command, Call call, RequestPlan plan);
  void start_in_transaction(const Command& command, Call call, RequestPlan plan);
  void keep(Call call, RequestPlan plan);
  void queue_in_redis(const Command& command, const Call& call, const RequestPlan& plan);
  void abort_transaction(const Call& call, const std::string& refusal);
  void start_of_connection(const Command& command, const Call& call);
  void start_client_command(const Call& call);
  void change_replies(const Call& call);
  void change_login(const Call& call);
  void adopt_login(const redis::Request& request, bool proves_it);
  void pass_on(const Command& command, const Call& call);
  void begin_transaction(const Call& call);
  void end_transaction(const Call& call, bool exec);
  void guard_transaction(const Call& call);
  void execute_guarded(const Call& call, const std::shared_ptr<KeyGuard>& guard);
  /// `replies` are to the client's own commands.
  void answer_transaction(const Call& call, Transaction ended, const std::vector<std::string_view>& replies,
                          const KeyGuard* guard);
  /// Whether Redis could not queue the request's keys with the others of a transaction.
  bool may_cross_slots(const redis::Request& request, const RequestPlan& plan) const;
  void reset(const Call& call);
  /// Passes the request over the client's own link, and calls `then` before answering, unless the reply is an error.
  void pass_alone(const Call& call, std::function<void()> then = nullptr);
  ClusterRelay& relay();
  UpstreamConnection& shared_link(const redis::Request& request);
  bool wants_own_link(const Command& command, const redis::Request& request, const RequestPlan& plan) const;
  /// For a request whose own link could not select its database, since Redis is busy with a script.
  void start_while_busy(const Command& command, const Call& call, const std::string& busy);
  void own_link_ready();
  void own_link_lost();
  void finish_own_links();
  void open_own_link();
  /// For a request that does not go over it, since Redis may close idle connections.
  void keep_own_link_alive();
  void close_own_link();
  bool is_cluster() const { return context_.services.redis.is_cluster(); }

  WorkerContext& context_;
  std::shared_ptr<Transport> transport_;
  std::function<void(Session*)> on_closed_;
  std::optional<model::Level> port_level_;
  redis::RequestParser parser_;
  std::string unparsed_;
  ReplyQueue queue_;
  Lane lane_ = Lane::alone;  ///< Of the running requests.
  std::size_t window_ = 32;  ///< The most that may run together, so that a shared link is not filled for long.
  bool stalled_ = false;     ///< The next request waits for them.
  bool advancing_ = false;
  bool authenticating_ = false;
  bool input_ended_ = false;
  bool winding_down_ = false;
  bool unblocking_ = false;
  bool has_left_ = false;  ///< Its links have been finished, since it has hung up.
  bool closed_ = false;
  std::string last_words_;
  MemoryCharge charge_;
  OwnChanges changes_{context_.services.near, context_.rights};
  Instant arrival_;  ///< Of its latest requests. See HeadStarts.
  std::shared_ptr<HeadStarts::HeadStart> head_start_;

  std::shared_ptr<AuthSession> auth_session_;     ///< Null until Redis has let it in.
  std::shared_ptr<UpstreamConnection> own_link_;  ///< From the first request that cannot share one.
  bool is_opening_ = false;                       ///< The next request waits until that has selected its database.
  std::string busy_;  ///< Redis's error, if that failed for a script. It is for the next request.
  /// A MULTI has been answered that Redis has yet to get; and whether a command after it has failed.
  enum class OwedMulti { none, sound, failed } owed_multi_ = OwedMulti::none;
  std::size_t blocking_ = 0;      ///< Running requests that may take any time.
  bool has_shared_ = false;       ///< Some of its commands have gone over another link since its last WAIT.
  bool tracking_ = false;         ///< Redis tracks the keys that it reads.
  bool tracks_own_keys_ = false;  ///< It has asked to be told of Freshet's keys.
  Replies replies_ = Replies::on;
  std::unique_ptr<Subscriptions> subscriptions_;  ///< Of the own link.
  std::unique_ptr<Transaction> transaction_;
  std::optional<std::uint16_t> watched_slot_;  ///< In a cluster, where its next transaction will run.

  /// In a cluster it carries all but the subscriptions and the commands about the connection, which have the own link.
  std::shared_ptr<ClusterRelay> relay_;
};

}  // namespace freshet::gateway
