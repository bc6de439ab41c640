#include "gateway/reads/read_request.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "gateway/auth/permission.h"
#include "gateway/commands/replies.h"
#include "redis/store/commands.h"

namespace freshet::gateway {

Reads::Request::Request(Reads& reads, std::shared_ptr<Caller> caller, std::vector<Screened> keys, OnScreened then)
    : reads_(reads), call_{std::move(caller)}, on_screened_(std::move(then)) {
  plan_.keys.reserve(keys.size());
  for (Screened& key : keys) {
    const rules::Match& match = plan_.keys.emplace_back(KeyArgument{0, std::move(key.match)}).match;
    wanted_.push_back({match.route.get(), match.route->at(std::move(key.level))});
    keys_.emplace_back(match.key);
  }
}

Reads::Request::Request(Reads& reads, Call call, RequestPlan plan)
    : reads_(reads), call_(std::move(call)), plan_(std::move(plan)) {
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

void Reads::Request::begin() {
  const bool are_near = are_all_near();
  const auto needs_position = [](const Wanted& key) { return key.level.kind >= model::Level::Kind::after; };
  if (are_near && take_copies()) return end_reads();
  if (!watch_redis()) return do_without_redis();
  // A worker takes the barrier, or waits for the watermark. A lease would need the evidence of a first look.
  if (are_near && std::ranges::all_of(wanted_, needs_position) && plan_.role != CommandRole::lease)
    return begin_reads({});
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

bool Reads::Request::are_all_near() const {
  if (on_screened_ || wanted_.empty()) return false;
  for (std::size_t index = 0; index < plan_.keys.size(); ++index) {
    const auto& [place, match] = plan_.keys[index];
    if (wanted_of_key_[index] == kNotWanted || !match.rule().near || match.key != call_.request[place]) return false;
    if (!reads_.near_.may_serve(*call_.caller, plan_.role, match.key) || !reads_.services_.near.has(match.key))
      return false;
  }
  return true;
}

bool Reads::Request::take_copies() {
  std::vector<model::Value> values(wanted_.size());
  for (std::size_t index = 0; index < wanted_.size(); ++index) {
    if (!reads_.near_.peek(wanted_[index].rule(), wanted_[index].level, keys_[index], values[index])) return false;
  }
  reads_.services_.near.count_hits(wanted_.size());
  for (std::size_t index = 0; index < wanted_.size(); ++index) {
    wanted_[index].result.value.emplace(std::move(values[index]));
    ++tally(wanted_[index].rule()).hits;
  }
  return true;
}

void Reads::Request::begin_at_miss(WatermarkFetcher::SharedEvidence evidence) {
  if (!watch_redis()) return do_without_redis();
  wanted_.front().evidence = std::move(evidence);
  begin_reads({model::Seen()});
}

void Reads::Request::do_without_redis() {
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

bool Reads::Request::watch_redis() {
  if (on_screened_) return true;
  Outages& outages = reads_.upstreams_.outages();
  // The user's rights are looked at last, since all loops share their lock.
  if (std::ranges::any_of(keys_, [&](std::string_view key) { return outages.is_down_for(key); }))
    return !can_do_without_redis();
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

void Reads::Request::loaded_without_redis(std::size_t index, std::string_view error, const model::Value& value) {
  ++(error.empty() ? tally(wanted_[index].rule()).bypasses : tally(wanted_[index].rule()).errors);
  if (unloaded_ == 0) return;
  unloaded_ = error.empty() ? unloaded_ - 1 : 0;
  if (!error.empty()) return fail(error);
  wanted_[index].result.value.emplace(value);
  if (unloaded_ == 0) finish({});
}

void Reads::Request::fail(std::string_view error) {
  watches_.clear();
  on_screened_ ? on_screened_(error, {}) : call_.answer(error);
}

redis::ValueType Reads::Request::type() const {
  return on_screened_ ? redis::ValueType::any : cache::value_type(wanted_.front().rule());
}

void Reads::Request::look() {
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

void Reads::Request::looked(std::span<redis::Reply> replies) {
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

Reads::Request::Glances Reads::Request::glances_in(std::span<redis::Reply> replies) {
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

void Reads::Request::make_groups() {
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

void Reads::Request::begin_reads(Glances glances) {
  make_groups();
  for (Group& group : groups_) {
    std::vector<std::string_view> keys;
    keys.reserve(group.indexes.size());
    for (const std::size_t index : group.indexes) keys.push_back(keys_[index]);
    const Wanted& first = wanted_[group.indexes.front()];
    const bool loads = first.rule().load && plan_.role != CommandRole::lease;
    reader::Read& read = group.read.emplace(
        reads_.services_.cache.begin(*first.route, type(), keys, first.level, loads, &tally(first.rule()),
                                     glances.empty() ? &reads_.services_.near : nullptr));
    for (std::size_t place = 0; place < keys.size() && !glances.empty(); ++place) {
      const std::size_t index = group.indexes[place];
      read.glanced(place, std::move(glances[index]), *wanted_[index].evidence);
    }
  }
  drive();
}

void Reads::Request::drive() {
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

void Reads::Request::driven(std::string_view error, bool has_looked) {
  if (is_diverted_) return;
  if (error.empty()) return drive();
  const auto failed = std::ranges::find_if(groups_, [](const Group& group) { return !group.read->has_all_values(); });
  if (!has_looked && failed != groups_.end()) ++tally(wanted_[failed->indexes.front()].rule()).errors;
  fail(error);
}

std::size_t Reads::Request::bytes_held() {
  std::size_t bytes = 0;
  for (Group& group : groups_) {
    for (std::size_t place = 0; place < group.indexes.size(); ++place) {
      if (const std::optional<model::Value>& value = group.read->result(place).value; value && *value)
        bytes += (*value)->size();
    }
  }
  return bytes;
}

void Reads::Request::end_reads() {
  watches_.clear();
  for (Group& group : groups_) {
    for (std::size_t place = 0; place < group.indexes.size(); ++place) {
      Wanted& key = wanted_[group.indexes[place]];
      key.result = std::move(group.read->result(place));
      if (!key.result.is_from_store || !key.rule().near || on_screened_) continue;
      const model::Value& value = *key.result.value;
      reads_.services_.near.offer({keys_[group.indexes[place]], cache::is_hash(key.rule())}, value ? value->size() : 0);
    }
  }
  if (plan_.role == CommandRole::get && wanted_.front().result.value) {
    *wanted_.front().result.value ? reads_.rowless_.remove(keys_.front()) : reads_.rowless_.add(keys_.front());
  }
  plan_.role == CommandRole::lease ? lease() : open_misses();
}

}  // namespace freshet::gateway
