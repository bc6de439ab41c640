#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "gateway/commands/levels.h"
#include "gateway/commands/replies.h"
#include "gateway/session/session.h"
#include "model/guard.h"

namespace freshet::gateway {
namespace {

RequestPlan refused_plan(std::string_view why) {
  return {.kind = RequestPlan::Kind::refuse, .refusal = error_reply(why)};
}

/// Whether the request would have Redis leave its protocol, or send the client elsewhere.
bool is_unsupported(CommandRole role, const redis::Request& request) {
  return role == CommandRole::unsupported ||
         (role == CommandRole::client && redis::has_word(request, 1, "MAINT_NOTIFICATIONS")) ||
         (redis::has_word(request, 0, "SCRIPT") && redis::has_word(request, 1, "DEBUG"));
}

/// Counts a run of hits on one rule at once.
class NearHits {
 public:
  explicit NearHits(const Services& services) : services_(services) {}
  ~NearHits() { add(); }
  NearHits(const NearHits&) = delete;
  NearHits& operator=(const NearHits&) = delete;

  void count(const rules::Rule& rule) {
    if (&rule != rule_) add();
    rule_ = &rule;
    ++hits_;
  }

 private:
  void add() {
    if (hits_ > 0) services_.tally(*rule_).hits += std::exchange(hits_, 0);
  }

  const Services& services_;
  const rules::Rule* rule_ = nullptr;
  std::uint64_t hits_ = 0;
};

}  // namespace

void Session::start_gets(std::string_view& bytes) {
  const bool has_state =
      own_link_ && (own_link_->lost() || is_opening_ || tracking_ || subscriptions_->restricted(login.resp3));
  const bool plain = !has_state && !transaction_ && replies_ == Replies::on && is_admitted() &&
                     owed_multi_ == OwedMulti::none && login.database == context_.services.redis.database;
  const bool free = !closed_ && !authenticating_ && !winding_down_ && last_words_.empty() && queue_.next() == nullptr;
  if (!plain || !free || (queue_.running() > 0 && lane_ != Lane::read)) return;
  const std::shared_ptr<const rules::Router> router = context_.routes.router();
  const std::shared_ptr<Caller> self = shared_from_this();
  NearHits hits(context_.services);
  while (queue_.running() < window_ && has_room()) {
    const std::optional<redis::RequestParser::Get> get = parser_.peek_get(bytes);
    if (!get) return;
    const std::shared_ptr<const rules::Route>& route = router->find_exact(get->key);
    if (!route || cache::is_hash(route->rule()) || !GetBatcher::takes(*this, route->rule())) return;
    if (own_link_ && queue_.running() == 0) keep_own_link_alive();
    bytes.remove_prefix(get->size);
    if (const std::string_view reply = context_.reads.near().get(*this, *route, get->key); !reply.empty()) {
      hits.count(route->rule());
      queue_.add_answered(reply);
      continue;
    }
    lane_ = Lane::read;
    context_.reads.batcher().add(self, queue_.start_new(get->size), route, get->key);
  }
}

bool Session::has_turn(const Command& command, const redis::Request& request, const RequestPlan& plan, Lane lane) {
  if (queue_.running() > 0 && (lane != lane_ || lane == Lane::alone || queue_.running() >= window_)) return false;
  // Its confirmations could not be told from the reply to a PING of the gateway's.
  if (command.role == CommandRole::subscribe && own_link_ && !own_link_->idle()) return false;
  if (context_.writes.must_wait(plan)) return false;
  if (!own_link_ && login.database != 0 && busy_.empty() && wants_own_link(command, request, plan)) {
    is_opening_ = queue_.running() == 0;
    if (is_opening_) open_own_link();
    return false;
  }
  if (context_.head_starts.empty()) return true;
  const auto wake = [weak = weak_from_this()] {
    if (const std::shared_ptr<Session> self = weak.lock()) self->advance();
  };
  return !context_.head_starts.holds_back(command, request, {arrival_, head_start_.get(), &context_.loop, wake});
}

bool Session::try_start(const redis::Request& request) {
  const Command& sent = context_.commands.find(request);
  const CommandRole role = sent.role;
  // The connection is about to close, and what was meant for its state must not be served without it.
  if (own_link_ && own_link_->lost()) return false;
  if (!is_let_in(sent, request)) return false;
  RequestPlan plan = plan_of(sent, request);
  const Command& command = plan.rewritten.empty() ? sent : context_.commands.find(plan.rewritten);
  const redis::Request& meant = plan.rewritten.empty() ? request : plan.rewritten;
  if (transaction_) transaction_->adjust(command, meant, may_cross_slots(meant, plan), plan);
  const Lane lane = lane_of(command, meant, plan);
  if (!has_turn(command, meant, plan, lane)) return false;
  if (own_link_ && !transaction_ && (plan.kind == RequestPlan::Kind::serve || plan.kind == RequestPlan::Kind::guard))
    keep_own_link_alive();
  lane_ = lane;
  const bool unmutes =
      role == CommandRole::client && redis::has_word(request, 1, "REPLY") && redis::has_word(request, 2, "ON");
  // Redis confirms a subscription even to a client that wants no replies.
  const bool muted =
      replies_ != Replies::on && !unmutes && role != CommandRole::reset && role != CommandRole::subscribe;
  if (replies_ == Replies::skip_one) replies_ = Replies::on;
  Call call{.caller = shared_from_this()};
  call.number = queue_.start(call.request, muted);
  changes_.note(call.number, command, call.request, plan, transaction_ != nullptr);
  // What a transaction keeps is planned again after EXEC.
  if (!plan.rewritten.empty() && (!transaction_ || plan.kind != RequestPlan::Kind::serve))
    call.request = std::exchange(plan.rewritten, {});
  start(command, std::move(call), std::move(plan));
  return true;
}

RequestPlan Session::plan_of(const Command& command, const redis::Request& request, bool has_level) const {
  const CommandRole role = command.role;
  if (is_unsupported(role, request))
    return refused_plan("ERR the gateway does not support this command. Send it to Redis itself.");
  if (std::string refusal = is_cluster() ? cluster_refusal(request) : ""; !refusal.empty()) {
    return {.kind = RequestPlan::Kind::refuse, .refusal = std::move(refusal)};
  }
  if (is_of_connection(role) || (own_link_ && subscriptions_->restricted(login.resp3))) return {};
  if (is_freshets(role) && !command.takes(request)) {
    return refused_plan(fmt::format("ERR wrong number of arguments for '{}' command", request.front()));
  }
  if (role == CommandRole::leveled_read) return plan_of_leveled(request);
  if (role > CommandRole::fill) return {.kind = RequestPlan::Kind::serve, .role = role};
  const bool at_home =
      login.database == context_.services.redis.database || (transaction_ && transaction_->has_selected());
  if (role == CommandRole::flush && (at_home || !redis::has_word(request, 0, "FLUSHDB")) &&
      std::ranges::any_of(*context_.services.routes.rules(), &rules::Rule::writes_behind)) {
    return refused_plan(
        "ERR this would lose the writes that are yet to reach SQL. Use `freshet purge`, or send it to Redis itself.");
  }
  has_level = has_level || (freshness && freshness->is_asked());
  RequestPlan plan = at_home ? plan_for(command, request, *context_.routes.router(), has_level) : RequestPlan();
  if (plan.kind == RequestPlan::Kind::pass && is_freshets(role)) {
    return refused_plan(
        fmt::format("ERR no rule matches {} in this database, so nothing would invalidate it", quoted(request[1])));
  }
  // Each slot's part is guarded on its own node.
  if (plan.kind == RequestPlan::Kind::guard && role == CommandRole::mset && is_cluster() &&
      fan_out_of(command, plan.rewritten.empty() ? request : plan.rewritten) == FanOut::each_key)
    plan.kind = RequestPlan::Kind::serve;
  if (plan.kind == RequestPlan::Kind::serve && reads_keys(role) && tracking_) {
    return refused_plan("ERR Redis cannot track a rule's key for this client. Use CLIENT TRACKING ON BCAST.");
  }
  return plan;
}

RequestPlan Session::plan_of_leveled(const redis::Request& request) const {
  LeveledRead read = read_leveled(request);
  if (!read.refusal.empty()) return {.kind = RequestPlan::Kind::refuse, .refusal = std::move(read.refusal)};
  RequestPlan plan = plan_of(context_.commands.find(read.plain), read.plain, read.level.has_value());
  if (plan.rewritten.empty()) plan.rewritten = std::move(read.plain);
  plan.level = std::move(read.level);
  return plan;
}

Lane Session::lane_of(const Command& command, const redis::Request& request, const RequestPlan& plan) const {
  if (plan.kind == RequestPlan::Kind::pass && !is_of_connection(command.role)) {
    if (is_cluster() && (transaction_ || fan_out_of(command, request) != FanOut::one_key)) return Lane::alone;
    if (is_cluster()) return command.runs_script ? Lane::own_link : Lane::shared_link;
    if (command.allows_busy && !own_link_) return Lane::alone;
    if (own_link_ || command.needs_own_link()) return Lane::own_link;
    // Reads that follow a write take its link, so that a pipeline does not wait at each turn.
    const bool follows_write = queue_.running() > 0 && lane_ == Lane::shared_link;
    return command.may_pause || follows_write ? Lane::shared_link : Lane::shared_reads;
  }
  if (plan.kind == RequestPlan::Kind::guard && !transaction_) return context_.guarded.lane_of(*this, command, plan);
  if (plan.kind != RequestPlan::Kind::serve || transaction_) return Lane::alone;
  if (plan.role == CommandRole::memo || plan.role == CommandRole::memo_reads) return Lane::memo;
  if (writes_keys(plan.role)) return context_.writes.lane_of(request, plan);
  return reads_keys(plan.role) && !plan.is_mixed() ? Lane::read : Lane::alone;
}

void Session::start(const Command& command, Call call, RequestPlan plan) {
  const CommandRole role = command.role;
  // Valkey would take `redirect` as leave to send the client to another server. It ignores what it does not know.
  if (role == CommandRole::client && redis::has_word(call.request, 1, "CAPA") && call.request.size() > 2)
    call.request = {"CLIENT", "CAPA", "none"};
  if (!busy_.empty()) return start_while_busy(command, call, std::exchange(busy_, {}));
  const bool resets = role == CommandRole::reset && call.request.size() == 1;
  const bool always_at_once = role == CommandRole::quit || resets || role == CommandRole::web ||
                              role == CommandRole::exec || role == CommandRole::discard;
  if (transaction_ && !always_at_once) return start_in_transaction(command, std::move(call), std::move(plan));
  if (plan.kind == RequestPlan::Kind::refuse) return call.answer(plan.refusal);
  if (plan.kind == RequestPlan::Kind::serve) {
    if (reads_keys(role) && !is_admitted()) return context_.reads.serve_without_redis(std::move(call), std::move(plan));
    if (reads_keys(role)) return context_.reads.serve(std::move(call), std::move(plan));
    if (role >= CommandRole::memo) return context_.memo_commands.serve(role, std::move(call));
    if (role == CommandRole::await) return context_.await_command.serve(std::move(call));
    has_shared_ = true;
    if (writes_keys(role)) return context_.writes.serve(std::move(call), std::move(plan));
    return context_.own_commands.serve(role, call);
  }
  if (is_of_connection(role)) return start_of_connection(command, call);
  if (command.needs_own_link() && !is_cluster()) open_own_link();
  if (plan.kind == RequestPlan::Kind::guard) {
    has_shared_ = true;
    return context_.guarded.serve(
        call.caller, command, std::move(call.request), std::move(plan),
        [this, keep = call.caller, number = call.number](std::string_view reply) { answer(number, reply); });
  }
  pass_on(command, call);
}

void Session::pass_on(const Command& command, const Call& call) {
  const CommandRole role = command.role;
  if (is_cluster() && redis::has_word(call.request, 0, "UNWATCH")) watched_slot_.reset();
  if (is_cluster() && redis::has_word(call.request, 0, "WATCH") && call.request.size() > 1)
    watched_slot_ = model::key_slot(call.request[1]);
  // WAIT covers what went before the last replicated command of its own connection.
  if (role == CommandRole::wait && std::exchange(has_shared_, false))
    pass({"PUBLISH", "freshet:wait", ""}, [](std::string_view) {});
  const std::size_t blocks = command.blocks || role == CommandRole::wait ? 1 : 0;
  blocking_ += blocks;
  auto answered = [self = shared_from_this(), number = call.number, blocks](std::string_view reply) {
    self->blocking_ -= blocks;
    self->answer(number, reply);
  };
  if (!command.blocks || is_cluster()) return pass(call.request, std::move(answered));
  own_link_->send_blocking(redis::Pipeline().add_all(call.request).bytes(), std::move(answered),
                           [self = shared_from_this()] { self->head_start_.reset(); });
}

void Session::start_of_connection(const Command& command, const Call& call) {
  switch (command.role) {
    case CommandRole::quit:
      call.answer(kOk);
      return close();
    case CommandRole::web:
      return close();
    case CommandRole::reset:
      return reset(call);
    case CommandRole::login:
    case CommandRole::select:
      return change_login(call);
    case CommandRole::client:
      return start_client_command(call);
    case CommandRole::multi:
      return begin_transaction(call);
    case CommandRole::exec:
    case CommandRole::discard:
      return end_transaction(call, command.role == CommandRole::exec);
    case CommandRole::subscribe:
      open_own_link();
      subscriptions_->expect(call.request);
      return pass_alone(call);
    default:
      return pass_alone(call, [this] { subscriptions_->monitor(); });
  }
}

void Session::pass_alone(const Call& call, std::function<void()> then) {
  open_own_link();
  pass(call.request, [call, then = std::move(then)](std::string_view reply) {
    if (then && !is_error(reply)) then();
    call.answer(as_one_server(call.request, reply));
  });
}

void Session::start_client_command(const Call& call) {
  const redis::Request& request = call.request;
  if (is_about_login(request)) return change_login(call);
  if (redis::has_word(request, 1, "REPLY") && request.size() == 3) return change_replies(call);
  if (!redis::has_word(request, 1, "TRACKING")) return pass_alone(call);
  tracks_own_keys_ = tracks_own_keys_ || std::ranges::any_of(request, [](const std::string& word) {
                       return model::is_own_key(word) || model::kOwnPrefix.starts_with(word);
                     });
  const bool broadcast =
      std::ranges::any_of(request, [](const std::string& word) { return upper_case(word) == "BCAST"; });
  pass_alone(call, [this, tracks = redis::has_word(request, 2, "ON") && !broadcast] { tracking_ = tracks; });
}

void Session::change_replies(const Call& call) {
  const bool on = redis::has_word(call.request, 2, "ON");
  const bool off = redis::has_word(call.request, 2, "OFF");
  const bool mutes = off || redis::has_word(call.request, 2, "SKIP");
  // The gateway needs its replies, so Redis only says whether this client may use the command.
  pass(mutes ? redis::Request{"CLIENT", "REPLY", "ON"} : call.request, [=, this](std::string_view reply) {
    if (is_error(reply)) return call.answer(replies_ == Replies::off ? "" : reply);
    replies_ = on ? Replies::on : off || replies_ == Replies::off ? Replies::off : Replies::skip_one;
    call.answer(on ? reply : "");
  });
}

void Session::reset(const Call& call) {
  if (call.request.size() > 1) return call.answer(error_reply("ERR wrong number of arguments for 'reset' command"));
  close_own_link();
  login = {};
  freshness = port_level_;
  watched_slot_.reset();
  auth_session_.reset();
  transaction_.reset();
  owed_multi_ = OwedMulti::none;
  tracking_ = false;
  tracks_own_keys_ = false;
  replies_ = Replies::on;
  call.answer("+RESET\r\n");
}

}  // namespace freshet::gateway
