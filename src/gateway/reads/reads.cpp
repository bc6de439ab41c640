#include "gateway/reads/reads.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "gateway/auth/permission.h"
#include "gateway/commands/replies.h"
#include "gateway/reads/read_replies.h"
#include "model/guard.h"
#include "redis/store/commands.h"
#include "redis/store/look.h"
#include "redis/store/misses.h"

namespace freshet::gateway {

/// One request. It takes the first look at its keys on the loop, and leaves the other steps of their reads to workers.
class Reads::Request : public std::enable_shared_from_this<Request> {
 public:
  Request(Reads& reads, std::shared_ptr<Caller> caller, std::vector<Screened> keys, OnScreened then)
      : reads_(reads), call_{std::move(caller)}, on_screened_(std::move(then)) {
    plan_.keys.reserve(keys.size());
    for (Screened& key : keys) {
      const rules::Match& match = plan_.keys.emplace_back(KeyArgument{0, std::move(key.match)}).match;
      wanted_.push_back({match.route.get(), match.route->at(std::move(key.level))});
      keys_.emplace_back(match.key);
    }
  }

  Request(Reads& reads, Call call, RequestPlan plan) : reads_(reads), call_(std::move(call)), plan_(std::move(plan)) {
    std::unordered_map<std::string_view, std::size_t> known;
    for (const KeyArgument& key : plan_.keys) {
      std::size_t& index = wanted_of_key_.emplace_back(kNotWanted);
      // To MGET, a hash is no value.
      if (!key.match || (plan_.role == CommandRole::mget && cache::is_hash(key.match.rule()))) continue;
      index = plan_.keys.size() == 1 ? 0 : known.try_emplace(key.match.key, wanted_.size()).first->second;
      if (index < wanted_.size()) continue;
      const rules::Rule& rule = key.match.rule();
      wanted_.push_back(
          {key.match.route.get(), key.match.route->at(plan_.level.value_or(call_.caller->level_for(rule)))});
      keys_.emplace_back(key.match.key);
    }
  }

  void begin() {
    if (!watch_redis()) return do_without_redis();
    has_overlays_ = std::ranges::any_of(wanted_, [](const Wanted& each) { return each.rule().writes_behind(); });
    if (!has_overlays_ || !is_cluster()) return look();

    // An overlay goes once its key has been invalidated, so it must be read before the key, which is on another node.
    redis::Pipeline overlays;
    reads_.backlog_.add_overlays(overlays, keys_);
    reads_.upstreams_.reading().ask(overlays, [self = shared_from_this()](std::span<redis::Reply> replies) {
      if (const std::string error = first_error(replies); !error.empty()) return self->call_.answer(error);
      self->overlays_ = std::move(replies.front());
      self->look();
    });
  }

  /// For a GET whose key has been found empty since it came, no earlier than `evidence`.
  void begin_at_miss(WatermarkFetcher::SharedEvidence evidence) {
    if (!watch_redis()) return do_without_redis();
    wanted_.front().evidence = std::move(evidence);
    begin_reads({model::Seen()});
  }

  /// Whatever else is under way for it comes to nothing.
  void do_without_redis() {
    if (std::exchange(is_diverted_, true)) return;
    watches_.clear();
    std::vector<OutageLoads::Wanted> loads(wanted_.size());
    for (std::size_t key = 0; key < plan_.keys.size(); ++key) {
      const std::size_t index = wanted_of_key_[key];
      if (loads[index].route) continue;
      loads[index] = {plan_.keys[key].match.route, std::string(keys_[index]), wanted_[index].level,
                      std::bind_front(&Request::loaded_without_redis, shared_from_this(), index)};
    }
    try {
      for (const Wanted& key : wanted_) reads_.services_.cache.require_one_primary(key.level);
    } catch (const Error& error) {
      return fail(error_reply(error));
    }
    unloaded_ = loads.size();
    reads_.outage_loads_.load(std::move(loads));
  }

 private:
  static constexpr std::size_t kNotWanted = SIZE_MAX;

  struct Wanted {
    const rules::Route* route = nullptr;
    model::Level level;
    WatermarkFetcher::SharedEvidence evidence;  ///< Of the first look.
    reader::Read::Result result;

    const rules::Rule& rule() const { return route->rule(); }
  };

  /// Some keys of one rule and level, by their indexes in `wanted_`.
  struct Group {
    std::vector<std::size_t> indexes;
    std::optional<reader::Read> read;
  };
  /// For each key; nothing where the look was redirected.
  using Glances = std::vector<std::optional<model::Seen>>;

  bool can_do_without_redis() const { return !on_screened_ && reads_.can_do_without_redis(call_.caller->login, plan_); }

  /// Returns false if it had better not wait for Redis at all.
  bool watch_redis() {
    if (!can_do_without_redis()) return true;
    Outages& outages = reads_.upstreams_.outages();
    if (std::ranges::any_of(keys_, [&](std::string_view key) { return outages.is_down_for(key); })) return false;
    const std::shared_ptr<const redis::Layout> layout = reads_.upstreams_.primaries().layout();
    for (const std::string_view key : keys_) {
      const redis::Host& host = layout->node_for(key).host;
      if (std::ranges::any_of(watches_, [&](const Outages::Watch& watch) { return watch->host == host; })) continue;
      watches_.push_back(outages.watch(host, [weak = weak_from_this()] {
        if (const auto self = weak.lock(); self && !self->watches_.empty() && self->can_do_without_redis())
          self->do_without_redis();
      }));
    }
    return true;
  }

  void loaded_without_redis(std::size_t index, std::string_view error, const model::Value& value) {
    ++(error.empty() ? tally(wanted_[index].rule()).bypasses : tally(wanted_[index].rule()).errors);
    if (unloaded_ == 0) return;
    unloaded_ = error.empty() ? unloaded_ - 1 : 0;
    if (!error.empty()) return fail(error);
    wanted_[index].result.value.emplace(value);
    if (unloaded_ == 0) finish({});
  }

  void fail(std::string_view error) {
    watches_.clear();
    on_screened_ ? on_screened_(error, {}) : call_.answer(error);
  }
  reader::ReaderCounters& tally(const rules::Rule& rule) const { return reads_.services_.stats.of(rule); }
  redis::ValueType type() const {
    return on_screened_ ? redis::ValueType::any : cache::value_type(wanted_.front().rule());
  }

  bool is_cluster() const { return reads_.upstreams_.primaries().is_cluster(); }

  void look() {
    ConnectionGroup& links = reads_.upstreams_.reading();
    const std::shared_ptr<const redis::Layout> layout = reads_.upstreams_.primaries().layout();
    const std::string& user = call_.caller->login.user;
    redis::Pipeline& pipeline = reads_.pipeline_;
    pipeline.clear();
    // For the gateway's own user, the look itself is the question.
    if (!on_screened_ && (user != reads_.upstreams_.own_login().user || keys_.empty()))
      add_permission(pipeline, user, call_.request, plan_);
    questions_ = pipeline.commands();

    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      const redis::Node& node = layout->node_for(keys_[index]);
      wanted_[index].evidence = reads_.watermarks_.ask(links.to(node.host), node);
    }
    if (has_overlays_ && !is_cluster()) reads_.backlog_.add_overlays(pipeline, keys_);
    for (std::size_t first = 0; first < keys_.size(); first += keys_in_a_look()) {
      redis::add_look(pipeline, std::span(keys_).subspan(first, keys_in_a_look()), type());
    }
    links.ask(*layout, pipeline, ConnectionGroup::Redirects::report,
              [self = shared_from_this()](std::span<redis::Reply> replies) { self->looked(replies); });
  }

  std::size_t keys_in_a_look() const { return is_cluster() ? 1 : keys_.size(); }

  void looked(std::span<redis::Reply> replies) {
    if (is_diverted_) return;
    std::string error = permission_refusal(
        replies.first(questions_), keys_.empty() && call_.caller->login.user == reads_.upstreams_.own_login().user);
    if (error.empty()) error = first_other_error(replies.subspan(questions_));
    if (is_outage(error) && can_do_without_redis()) return do_without_redis();
    if (error.starts_with("-NOPERM")) reads_.rights_.doubt(call_.caller->login.user);
    if (!error.empty()) return fail(error);

    Glances glances;
    try {
      if (!keys_.empty()) glances = glances_in(replies.subspan(questions_));
    } catch (const Error& failure) {
      return fail(error_reply(failure));
    }
    begin_reads(std::move(glances));
  }

  /// It also takes the values of the keys that have overlays.
  Glances glances_in(std::span<redis::Reply> replies) {
    if (has_overlays_ && !is_cluster()) {
      overlays_ = std::move(replies.front());
      replies = replies.subspan(1);
    }
    for (std::size_t index = 0; has_overlays_ && index < wanted_.size(); ++index) {
      Wanted& key = wanted_[index];
      key.result.value = redis::BacklogKeys::read_overlay(redis::element(overlays_, index));
      if (key.result.value) ++tally(key.rule()).hits;
    }
    Glances glances(keys_.size());
    const std::size_t count = keys_in_a_look();
    const std::size_t commands = redis::commands_in_look(count, type());
    for (std::size_t first = 0; first < keys_.size(); first += count, replies = replies.subspan(commands)) {
      if (std::ranges::none_of(replies.first(commands), redis::is_about_slot))
        std::ranges::move(redis::read_look(replies, count, type()), &glances[first]);
    }
    return glances;
  }

  void make_groups() {
    std::map<const rules::Route*, std::size_t> latest;
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      if (wanted_[index].result.value) continue;
      const auto [known, is_new] = latest.try_emplace(wanted_[index].route);
      if (is_new || wanted_[groups_[known->second].indexes.front()].level != wanted_[index].level) {
        known->second = groups_.size();
        groups_.emplace_back();
      }
      groups_[known->second].indexes.push_back(index);
    }
  }

  void begin_reads(Glances glances) {
    make_groups();
    for (Group& group : groups_) {
      std::vector<std::string_view> keys;
      keys.reserve(group.indexes.size());
      for (const std::size_t index : group.indexes) keys.push_back(keys_[index]);
      const Wanted& first = wanted_[group.indexes.front()];
      const bool loads = first.rule().load && plan_.role != CommandRole::lease;
      reader::Read& read = group.read.emplace(
          reads_.services_.cache.begin(*first.route, type(), keys, first.level, loads, &tally(first.rule())));
      for (std::size_t place = 0; place < keys.size(); ++place) {
        const std::size_t index = group.indexes[place];
        read.glanced(place, std::move(glances[index]), *wanted_[index].evidence);
      }
    }
    drive();
  }

  /// Has the lookers go on with the reads that may yet be hits, and then the loaders with the rest.
  void drive() {
    const auto may_hit = [](const Group& group) { return !group.read->is_done() && !group.read->awaits_load(); };
    const auto is_done = [](const Group& group) { return group.read->is_done(); };
    if (std::ranges::all_of(groups_, is_done)) return end_reads();

    const bool looks = std::ranges::any_of(groups_, may_hit);
    try {
      charge_.require(bytes_held());
    } catch (const TooLarge& error) {
      return fail(error_reply(error));
    }
    const auto work = [=, this](Instant) {
      cache::ReadThroughCache& cache = reads_.services_.cache;
      for (Group& group : groups_) {
        if (looks && may_hit(group)) cache.await_hits(type(), *group.read);
        if (!looks && !is_done(group)) cache.finish(*wanted_[group.indexes.front()].route, *group.read, &charge_);
      }
    };
    (looks ? reads_.lookers_ : reads_.loaders_)
        .run(call_.caller.get(), work,
             [self = shared_from_this(), looks](std::string_view error) { self->driven(error, looks); });
  }

  void driven(std::string_view error, bool has_looked) {
    if (is_diverted_) return;
    if (error.empty()) return drive();
    const auto failed = std::ranges::find_if(groups_, [](const Group& group) { return !group.read->has_all_values(); });
    if (!has_looked && failed != groups_.end()) ++tally(wanted_[failed->indexes.front()].rule()).errors;
    fail(error);
  }

  std::size_t bytes_held() {
    std::size_t bytes = 0;
    for (Group& group : groups_) {
      for (std::size_t place = 0; place < group.indexes.size(); ++place) {
        if (const std::optional<model::Value>& value = group.read->result(place).value; value && *value)
          bytes += (*value)->size();
      }
    }
    return bytes;
  }

  void end_reads() {
    watches_.clear();
    for (Group& group : groups_) {
      for (std::size_t place = 0; place < group.indexes.size(); ++place)
        wanted_[group.indexes[place]].result = std::move(group.read->result(place));
    }
    if (plan_.role == CommandRole::get && wanted_.front().result.value) {
      *wanted_.front().result.value ? reads_.rowless_.remove(keys_.front()) : reads_.rowless_.add(keys_.front());
    }
    plan_.role == CommandRole::lease ? lease() : open_misses();
  }

  /// For a key that is left to the client to load.
  void count_unanswered(const Wanted& key) const {
    ++(key.result.cached ? tally(key.rule()).bypasses : tally(key.rule()).misses);
  }

  void open_misses() {
    redis::Pipeline pipeline;
    std::vector<std::size_t> missed;
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      const Wanted& key = wanted_[index];
      const auto& [value, cached] = key.result;
      if (value && key.rule().is_cache_aside()) call_.caller->notes.hit(keys_[index]);
      if (value) continue;
      count_unanswered(key);
      if (key.rule().write) continue;
      redis::add_miss(pipeline, keys_[index], key.rule().fill_window, !on_screened_,
                      cached ? std::optional(cached->time) : std::nullopt);
      missed.push_back(index);
    }
    if (missed.empty()) return pass_others();
    reads_.upstreams_.writing().ask(pipeline, [self = shared_from_this(), missed](std::span<redis::Reply> replies) {
      self->misses_opened(missed, replies);
    });
  }

  void misses_opened(const std::vector<std::size_t>& missed, std::span<redis::Reply> replies) {
    if (const std::string error = first_other_error(replies); !error.empty()) return fail(error);
    redis::Pipeline blind;
    for (std::size_t place = 0; place < missed.size(); ++place) {
      const std::string_view key = keys_[missed[place]];
      const Millis window = wanted_[missed[place]].rule().fill_window;
      if (is_about_slot(replies[place])) redis::add_blind_miss(blind, key, window);
      if (replies[place].type == redis::Reply::Type::bulk) call_.caller->notes.missed(key, replies[place].text, window);
    }
    if (plan_.role == CommandRole::get && replies.front().type == redis::Reply::Type::integer) return fail(kWrongType);
    if (blind.commands() == 0) return pass_others();
    reads_.upstreams_.writing().ask(blind, [self = shared_from_this()](std::span<redis::Reply> counted) {
      const std::string error = first_error(counted);
      error.empty() ? self->pass_others() : self->fail(error);
    });
  }

  void end_screening() const {
    std::vector<std::string> hidden;
    for (std::size_t index = 0; index < wanted_.size(); ++index) {
      if (wanted_[index].result.cached && !wanted_[index].result.value) hidden.emplace_back(keys_[index]);
    }
    on_screened_({}, hidden);
  }

  void pass_others() {
    if (on_screened_) return end_screening();
    if (!plan_.is_mixed()) return finish({});
    redis::Request others{"MGET"};
    for (const KeyArgument& key : plan_.keys) {
      if (!key.match) others.push_back(call_.request[key.place]);
    }
    call_.caller->pass(others, [self = shared_from_this(), count = others.size() - 1](std::string_view reply) {
      const auto elements = redis::elements_of(reply);
      elements && elements->size() == count ? self->finish(*elements) : self->call_.answer(reply);
    });
  }

  const model::Value& value_of_key(std::size_t key) const {
    static const model::Value none;
    const std::size_t index = wanted_of_key_[key];
    return index == kNotWanted || !wanted_[index].result.value ? none : *wanted_[index].result.value;
  }

  void finish(const std::vector<std::string_view>& others) const {
    const bool resp3 = call_.caller->login.resp3;
    const std::size_t most = reads_.services_.options.max_output;
    if (plan_.role != CommandRole::mget)
      return call_.answer(single_key_reply(plan_.role, call_.request, value_of_key(0), resp3, most));
    std::string reply;
    redis::append_header(reply, '*', plan_.keys.size());
    auto other = others.begin();
    for (std::size_t key = 0; key < plan_.keys.size(); ++key) {
      if (reply.size() > most) return call_.answer(redis::too_long_reply(most));
      if (plan_.keys[key].match) {
        append_value(reply, value_of_key(key), resp3);
      } else {
        reply += *other++;
      }
    }
    reply.size() > most ? call_.answer(redis::too_long_reply(most)) : call_.answer(reply);
  }

  void lease() {
    if (wanted_.front().result.value) return finish({});
    count_unanswered(wanted_.front());
    const auto reply = std::make_shared<std::string>();
    const auto work = [this, reply](Instant) {
      const Wanted& key = wanted_.front();
      const std::string token = model::dated_lease(key.evidence->time);
      const reader::Loan loan = reads_.services_.cache.string_reader().lend(keys_.front(), token, key.level,
                                                                            key.rule().fill_window, key.result.cached);
      *reply = loan == reader::Loan::granted ? lease_reply(token)
               : loan == reader::Loan::busy  ? wait_reply()
                                             : std::string(kWrongType);
    };
    reads_.lookers_.run(call_.caller.get(), work, [self = shared_from_this(), reply](std::string_view error) {
      self->call_.answer(error.empty() ? *reply : error);
    });
  }

  Reads& reads_;
  Call call_;
  RequestPlan plan_;
  OnScreened on_screened_;                  ///< Null, unless it only screens.
  std::vector<Wanted> wanted_;              ///< Each key once.
  std::vector<std::string_view> keys_;      ///< Of those.
  std::vector<std::size_t> wanted_of_key_;  ///< For each of the plan's keys.
  std::vector<Group> groups_;
  std::size_t questions_ = 0;
  bool has_overlays_ = false;
  redis::Reply overlays_;
  MemoryCharge charge_{&reads_.services_.memory};  ///< While a worker has the request, only that touches it.
  std::vector<Outages::Watch> watches_;
  bool is_diverted_ = false;
  std::size_t unloaded_ = 0;
};

Reads::Reads(const Services& services, EventLoop& loop, Upstreams& upstreams, RememberedRights& rights, Threads threads)
    : services_(services),
      upstreams_(upstreams),
      rights_(rights),
      lookers_(threads.lookers),
      loaders_(threads.loaders),
      outage_loads_(services, threads.outage_loaders),
      watermarks_(upstreams.primaries(), services.name, [&routes = services.routes] { routes.doubt(); }),
      batcher_(loop, upstreams, watermarks_, services, std::bind_front(&Reads::begin, this)),
      backlog_(services.name) {}

void Reads::serve(Call call, RequestPlan plan) {
  const rules::Match& match = plan.keys.front().match;
  if (plan.role == CommandRole::get && !plan.level && match.key == call.request[1] &&
      GetBatcher::takes(*call.caller, match.rule()))
    return batcher_.add(call.caller, call.number, match.route, match.key);
  begin(std::move(call), std::move(plan), nullptr);
}

bool Reads::can_do_without_redis(const Login& login, const RequestPlan& plan) const {
  if (plan.kind != RequestPlan::Kind::serve || !reads_keys(plan.role) || plan.role == CommandRole::lease) return false;
  return std::ranges::all_of(plan.keys, [&](const KeyArgument& key) {
    // The latest value of a write-behind key may be in Redis alone.
    return key.match && key.match.rule().load && !key.match.rule().writes_behind() &&
           (plan.role != CommandRole::mget || !cache::is_hash(key.match.rule())) &&
           rights_.may_read(login.user, plan.role, key.match.key);
  });
}

void Reads::serve_without_redis(Call call, RequestPlan plan) {
  std::make_shared<Request>(*this, std::move(call), std::move(plan))->do_without_redis();
}

void Reads::screen(std::shared_ptr<Caller> caller, std::vector<Screened> keys, OnScreened then) {
  std::make_shared<Request>(*this, std::move(caller), std::move(keys), std::move(then))->begin();
}

void Reads::begin(Call call, RequestPlan plan, WatermarkFetcher::SharedEvidence found_empty) {
  // The batcher has not read the guard, which may say "no such row". That is a hit, and so must not queue behind loads.
  const rules::Match& match = plan.keys.front().match;
  const bool is_miss =
      found_empty && match.rule().load && loaders_.has_room(call.caller.get()) && !rowless_.contains(match.key);
  const auto request = std::make_shared<Request>(*this, std::move(call), std::move(plan));
  is_miss ? request->begin_at_miss(std::move(found_empty)) : request->begin();
}

}  // namespace freshet::gateway
