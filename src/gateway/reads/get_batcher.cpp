#include "gateway/reads/get_batcher.h"

#include <algorithm>
#include <map>
#include <utility>

#include "gateway/auth/permission.h"
#include "model/guard.h"

namespace freshet::gateway {
namespace {

// Redis serves nobody else during one command.
constexpr std::size_t kMostGetsTogether = 256;
// A level that nobody has asked for, or that only needs to know the leader's rules, goes by a watermark of this age.
constexpr Millis kWatermarkReuse{10};

/// For a key that has a value. `guard` is a bulk string, or empty if it was not read. The origin goes without its time:
/// a value that only its own age can vouch for takes the slower way.
bool is_hit(const model::Level& level, const model::Evidence& evidence, std::string_view key, std::string_view guard) {
  model::Seen seen{.state = model::Seen::State::cached};
  if (!guard.empty()) seen.origin.kind = model::Origin::kind_in_guard(guard.substr(guard.find('\n') + 1));
  return reader::decide(level, evidence, key, seen, false) == reader::Decision::hit;
}

}  // namespace

void GetBatcher::Batch::add(const std::shared_ptr<Caller>& caller, std::uint64_t number,
                            const std::shared_ptr<const rules::Route>& route, std::string_view key) {
  if (askers.empty() || askers.back().caller != caller || askers.back().route != route) {
    Asker& asker = askers.emplace_back(Asker{caller, route});
    asker.takes_origin = route->rule().is_cache_aside() && asker.level().takes_origin();
  }
  gets.push_back({askers.size() - 1, number, keys.size(), key.size(), askers.back().takes_origin});
  keys += key;
}

bool GetBatcher::takes(const Caller& caller, const rules::Rule& rule) {
  return !rule.writes_behind() && caller.level_for(rule).kind != model::Level::Kind::latest;
}

void GetBatcher::add(const std::shared_ptr<Caller>& caller, std::uint64_t number,
                     const std::shared_ptr<const rules::Route>& route, std::string_view key) {
  batch_.add(caller, number, route, key);
  if (batch_.gets.size() == kMostGetsTogether) return send();
  if (std::exchange(posted_, true)) return;
  loop_.post([this] {
    posted_ = false;
    if (!batch_.gets.empty()) send();
  });
}

void GetBatcher::send() {
  const auto batch = std::make_shared<Batch>(std::exchange(batch_, {}));
  batch_.askers.reserve(batch->askers.size());
  batch_.gets.reserve(batch->gets.size());
  batch_.keys.reserve(batch->keys.size());
  const std::shared_ptr<const redis::Layout> layout = upstreams_.primaries().layout();
  if (layout->nodes.size() == 1) return send_to(layout->nodes.front(), batch);

  std::map<const redis::Node*, Batch> shares;
  for (const Get& get : batch->gets) {
    const Asker& asker = batch->askers[get.asker];
    shares[&layout->node_for(batch->key_of(get))].add(asker.caller, get.number, asker.route, batch->key_of(get));
  }
  for (auto& [node, share] : shares) send_to(*node, std::make_shared<Batch>(std::move(share)));
}

void GetBatcher::send_to(const redis::Node& node, const std::shared_ptr<Batch>& batch) {
  if (upstreams_.outages().is_down(node.host)) return abandon(*batch);
  batch->watch = upstreams_.outages().watch(node.host, [this, weak = std::weak_ptr(batch)] {
    if (const std::shared_ptr<Batch> stuck = weak.lock()) abandon(*stuck);
  });
  const std::shared_ptr<UpstreamConnection>& link = upstreams_.reading().to(node.host);
  ask_permission(*link, batch);
  const bool reuses = std::ranges::none_of(
      batch->askers, [](const Asker& asker) { return asker.caller->level_for(asker.route->rule()).is_asked(); });
  batch->evidence = watermarks_.ask(link, node, reuses ? kWatermarkReuse : Millis(0));

  const std::size_t together = upstreams_.primaries().is_cluster() ? 1 : batch->gets.size();
  for (std::size_t first = 0; first < batch->gets.size(); first += together) {
    const std::span<const Get> gets = std::span(batch->gets).subspan(first, together);
    mget_.clear();
    mget_.begin(1 + gets.size() + static_cast<std::size_t>(std::ranges::count_if(gets, &Get::has_guard)));
    mget_.argument("MGET");
    for (const Get& get : gets) {
      mget_.argument(batch->key_of(get));
      if (get.has_guard) mget_.argument(model::guard_key(batch->key_of(get)));
    }
    link->send(mget_.bytes(), [this, batch, gets](std::string_view reply) { answer(*batch, gets, reply); });
  }
  link->flush();
}

void GetBatcher::ask_permission(UpstreamConnection& link, const std::shared_ptr<Batch>& batch) {
  redis::Pipeline questions;
  std::vector<Get*> asked;
  for (Get& get : batch->gets) {
    const std::string& user = batch->askers[get.asker].caller->login.user;
    // For the gateway's own user, the MGET itself is the question.
    if (user == upstreams_.own_login().user) continue;
    add_permission_to_get(questions, user, batch->key_of(get));
    asked.push_back(&get);
  }
  if (asked.empty()) return;
  link.ask(questions, [batch, asked = std::move(asked)](std::span<redis::Reply> answers) {
    for (std::size_t index = 0; index < asked.size(); ++index)
      asked[index]->permitted = permission_refusal(answers.subspan(index, 1), false).empty();
  });
}

void GetBatcher::abandon(Batch& batch) {
  for (const Get& get : std::span(batch.gets).subspan(std::exchange(batch.answered, batch.gets.size())))
    pass_on(batch.askers[get.asker], get.number, std::string(batch.key_of(get)), nullptr);
}

void GetBatcher::answer(Batch& batch, std::span<const Get> gets, std::string_view reply) {
  if (batch.answered == batch.gets.size()) return;
  batch.answered += gets.size();
  const std::vector<std::string_view> values = redis::elements_of(reply).value_or(std::vector<std::string_view>());
  std::size_t next_value = 0;
  for (std::size_t index = 0; index < gets.size();) {
    const std::size_t current = gets[index].asker;
    const Asker& asker = batch.askers[current];
    const rules::Rule& rule = asker.route->rule();
    model::Level level = services_.cache.in_effect(asker.level());
    if (level.is_default) level.age -= kWatermarkReuse;
    std::uint64_t hits = 0;
    for (; index < gets.size() && gets[index].asker == current; ++index) {
      const Get& get = gets[index];
      const std::string_view key = batch.key_of(get);
      const std::size_t at = std::exchange(next_value, next_value + (get.has_guard ? 2 : 1));
      const bool answered = get.permitted && next_value <= values.size();
      const bool empty = answered && values[at].starts_with("$-");
      if (answered && !empty && is_hit(level, *batch.evidence, key, get.has_guard ? values[at + 1] : "")) {
        ++hits;
        answer_hit(asker, get.number, key, values[at]);
      } else {
        pass_on(asker, get.number, std::string(key), empty ? batch.evidence : nullptr);
      }
    }
    services_.tally(rule).hits += hits;
    asker.caller->go_on();
  }
}

void GetBatcher::answer_hit(const Asker& asker, std::uint64_t number, std::string_view key,
                            std::string_view reply) const {
  const rules::Rule& rule = asker.route->rule();
  if (rule.is_cache_aside()) asker.caller->notes.hit(key);
  if (rule.near) services_.near.offer({key}, reply.size());
  asker.caller->note_answer(number, reply);
}

void GetBatcher::pass_on(const Asker& asker, std::uint64_t number, const std::string& key,
                         WatermarkFetcher::SharedEvidence found_empty) {
  otherwise_({asker.caller, number, {"GET", key}},
             {.kind = RequestPlan::Kind::serve, .role = CommandRole::get, .keys = {{1, {asker.route, key}}}},
             std::move(found_empty));
}

}  // namespace freshet::gateway
