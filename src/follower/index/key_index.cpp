#include "follower/index/key_index.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "model/guard.h"
#include "rules/mapping/binding.h"

namespace freshet::follower {
namespace {

using namespace std::chrono_literals;
using Fall = model::Fallback::Cause;

constexpr std::size_t kKeysInAScan = 1000;
constexpr std::size_t kKeysInACheck = 256;
constexpr std::size_t kKeysBetweenWeighings = 4096;
constexpr Duration kTakeEvery = 10ms;
// However often a key is written, Redis is asked about it no more often than this.
constexpr Duration kCheckEvery = 1s;
// An index that lasts this long has got over whatever ended the last one.
constexpr Duration kSteady = 1min;

bool is_cascaded(const db::Schema& schema, std::size_t rule) {
  const auto found = schema.lineages.lower_bound({rule, 0});
  return found != schema.lineages.end() && found->first.rule == rule;
}

}  // namespace

bool needs_index(const rules::Mapper& mapper, std::size_t rule) {
  const rules::KeyForm& form = mapper.form(rule);
  return form.shapes_known() && (form.key().has_wildcard() || rules::drops_groups(*mapper.schema(), rule) ||
                                 is_cascaded(*mapper.schema(), rule));
}

KeyIndex::KeyIndex(const rules::Rules& rules, model::Store& store, const Clock& clock, std::size_t memory,
                   std::uint32_t rate)
    : rules_(rules), store_(store), clock_(clock), memory_(memory), key_time_(Duration(1s) / rate) {}

void KeyIndex::adopt(const rules::Mapper& mapper) {
  if (mapper.schema() == schema_) return;
  schema_ = mapper.schema();
  std::map<std::size_t, Wanted> wanted;
  for (std::size_t rule = 0; rule < rules_.size(); ++rule) {
    if (!needs_index(mapper, rule)) continue;
    const bool cascades = is_cascaded(*schema_, rule);
    wanted.emplace(rule,
                   Wanted{mapper.form(rule), cascades, nullptr, memory_ == 0 ? Fall::turned_off : Fall::building});
  }
  const auto same = [](const auto& left, const auto& right) {
    return left.first == right.first && left.second.cascades == right.second.cascades &&
           left.second.form.shapes() == right.second.form.shapes() &&
           left.second.form.open() == right.second.form.open();
  };
  if (std::ranges::equal(wanted, wanted_, same)) return relink(0);

  wanted_ = std::move(wanted);
  by_prefix_.clear();
  prefix_sizes_.clear();
  cascaded_.clear();
  for (auto& [rule, one] : wanted_) {
    prefix_sizes_.insert(by_prefix_.emplace(one.form.whole().prefix, &one)->first.size());
    if (one.cascades) cascaded_.push_back(&one);
  }
  tracker_.reset();
  cursor_.reset();
  next_build_ = wanted_.empty() || memory_ == 0 ? Instant::max() : Instant();
  ++revision_;
}

Instant KeyIndex::due() const {
  if (!tracker_) return next_build_;
  // A key goes with any cascade until its parents are known, so those are looked up soon.
  return std::min({cursor_ ? Instant::max() : next_build_, cursor_ || checking_ ? next_page_ : Instant::max(),
                   cascaded_.empty() ? Instant::max() : next_take_ + kTakeEvery});
}

void KeyIndex::step() {
  const Instant time = clock_.now();
  if (!cursor_ && time >= next_build_) tracking([this] { begin_build(); });
  if (tracker_ && time >= next_take_) {
    next_take_ = time + kTakeEvery;
    tracking([this] { add(tracker_->take(), true); });
  }
  if (tracker_ && time >= next_checks_) {
    next_checks_ = time + kCheckEvery;
    for (const auto& [rule, wanted] : wanted_) {
      if (wanted.index) wanted.index->begin_checks();
    }
    checking_ = true;
  }
  if (!tracker_ || time < next_page_) return;
  next_page_ = std::max(next_page_, time - kTakeEvery);
  if (checking_) check_page();
  if (cursor_) tracking([this] { build_page(); });
}

void KeyIndex::tracking(const std::function<void()>& work) {
  try {
    work();
    keep_to_memory();
  } catch (const model::TrackingLost& error) {
    if (failure_ != error.what())
      log::warning("sweeping in place of the index of keys, until that can be built: {}", error.what());
    failure_ = error.what();
    for (auto& [rule, wanted] : wanted_) {
      if (wanted.index || wanted.retry <= clock_.now()) give_up(wanted, Fall::untracked, 100ms, 30s);
    }
  }
  next_build_ = Instant::max();
  bool used = false;
  for (const auto& [rule, wanted] : wanted_) {
    used = used || wanted.index;
    if (!wanted.index) next_build_ = std::min(next_build_, wanted.retry);
  }
  if (used) return;
  tracker_.reset();
  cursor_.reset();
}

void KeyIndex::give_up(Wanted& wanted, Fall cause, Duration shortest_pause, Duration longest_pause) {
  const bool was_steady = !wanted.fallback && clock_.now() > built_ + kSteady;
  wanted.pause = std::clamp(was_steady ? Duration() : 2 * wanted.pause, shortest_pause, longest_pause);
  wanted.retry = clock_.now() + wanted.pause;
  wanted.fallback = cause;
  wanted.index.reset();
  ++revision_;
}

// Tracking comes first: a key that the scan misses has been written since it began.
void KeyIndex::begin_build() {
  std::set<std::string> prefixes;
  for (const auto& [prefix, wanted] : by_prefix_) prefixes.insert(prefix);
  if (!tracker_) tracker_ = store_.track(prefixes);
  for (auto& [rule, wanted] : wanted_) {
    if (!wanted.index && wanted.retry <= clock_.now())
      wanted.index = std::make_unique<RuleIndex>(wanted.form, wanted.cascades);
  }
  cursor_ = 0;
}

void KeyIndex::build_page() {
  next_page_ += kKeysInAScan * key_time_;
  const model::ScanPage page = tracker_->scan(cursor_.value(), kKeysInAScan);
  add(page.keys, false);
  cursor_ = page.cursor;
  if (page.cursor != 0) return;
  keep_to_memory();
  for (auto& [rule, wanted] : wanted_) {
    if (!wanted.index || !wanted.fallback) continue;
    log::write(wanted.fallback == Fall::building ? log::Severity::debug : log::Severity::info,
               fmt::format("the index of {} is built, with {}", quoted(rules_[rule].name),
                           counted(wanted.index->keys().size(), "key")));
    wanted.fallback.reset();
  }
  cursor_.reset();
  failure_.clear();
  built_ = clock_.now();
  ++revision_;
}

void KeyIndex::check_page() {
  const auto next = std::ranges::find_if(
      wanted_, [](const auto& entry) { return entry.second.index && entry.second.index->has_checks(); });
  checking_ = next != wanted_.end();
  if (!checking_) return;
  next_page_ += kKeysInACheck * key_time_;
  tracking([&] { next->second.index->check(*tracker_, kKeysInACheck); });
}

void KeyIndex::add(std::span<const std::string> names, bool doubted, std::set<const IndexedKey*>* added) {
  std::size_t count = 0;
  for (const std::string& name : names) {
    const std::string_view key = model::guarded_key(name).value_or(name);
    for (auto size = prefix_sizes_.begin(); size != prefix_sizes_.end() && *size <= key.size(); ++size) {
      for (auto [next, end] = by_prefix_.equal_range(key.substr(0, *size)); next != end; ++next) {
        const IndexedKey* is_new = next->second->index ? next->second->index->add(key, doubted) : nullptr;
        if (is_new != nullptr && added != nullptr) added->insert(is_new);
      }
    }
    if (++count % kKeysBetweenWeighings == 0) keep_to_memory();
  }
}

void KeyIndex::keep_to_memory() {
  const auto weight = [](const auto& entry) { return entry.second.index ? entry.second.index->bytes() : 0; };
  while (bytes() > memory_) {
    auto& [rule, largest] = *std::ranges::max_element(wanted_, {}, weight);
    log::warning(
        "sweeping {} in place of its index, which has {} and does not fit in {}. Raise `index_memory` under [redis].",
        quoted(rules_[rule].name), counted(largest.index->keys().size(), "key"), format_bytes(memory_));
    give_up(largest, Fall::over_memory, 1min, 1h);
  }
}

std::set<const IndexedKey*> KeyIndex::catch_up() {
  std::set<const IndexedKey*> added;
  if (!tracker_) return added;
  tracking([&] {
    tracker_->catch_up();
    add(tracker_->take(), true, &added);
  });
  return added;
}

RuleIndex* KeyIndex::ready(std::size_t rule) {
  const auto found = wanted_.find(rule);
  return found == wanted_.end() || found->second.fallback ? nullptr : found->second.index.get();
}

RuleIndex* KeyIndex::ready(const model::KeyPattern& whole) {
  for (auto [next, end] = by_prefix_.equal_range(whole.prefix); next != end; ++next) {
    if (!next->second->fallback && next->second->form.whole() == whole) return next->second->index.get();
  }
  return nullptr;
}

Ancestry* KeyIndex::ancestry(std::size_t rule, const model::KeyPattern& whole) {
  RuleIndex* index = ready(rule);
  return index != nullptr && index->groups().form().whole() == whole ? index->ancestry() : nullptr;
}

void KeyIndex::relink(model::Ancestor ancestor) {
  for (const Wanted* wanted : cascaded_) {
    if (wanted->index) wanted->index->ancestry()->reset_below(ancestor);
  }
}

void KeyIndex::relink(std::size_t rule, const rules::Drop& moved) {
  const auto found = wanted_.find(rule);
  if (found != wanted_.end() && found->second.index) found->second.index->relink(moved);
}

void KeyIndex::forget_suspects_before(Instant time) {
  for (const Wanted* wanted : cascaded_) {
    if (wanted->index) wanted->index->ancestry()->forget_suspects_before(time);
  }
}

std::map<std::size_t, model::Fallback::Cause> KeyIndex::fallbacks() const {
  std::map<std::size_t, model::Fallback::Cause> causes;
  for (const auto& [rule, wanted] : wanted_) {
    if (wanted.fallback) causes.emplace(rule, *wanted.fallback);
  }
  return causes;
}

std::size_t KeyIndex::ready_rules() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(wanted_, [](const auto& entry) { return !entry.second.fallback; }));
}

std::size_t KeyIndex::keys() const {
  std::size_t keys = 0;
  for (const auto& [rule, wanted] : wanted_) keys += wanted.index ? wanted.index->keys().size() : 0;
  return keys;
}

std::size_t KeyIndex::unresolved() const {
  std::size_t keys = 0;
  for (const Wanted* wanted : cascaded_) keys += wanted->index ? wanted->index->ancestry()->unresolved() : 0;
  return keys;
}

std::size_t KeyIndex::bytes() const {
  std::size_t bytes = 0;
  for (const auto& [rule, wanted] : wanted_) bytes += wanted.index ? wanted.index->bytes() : 0;
  return bytes;
}

}  // namespace freshet::follower
