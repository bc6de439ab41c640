#include "memo/leases.h"

#include <fmt/core.h>

#include <algorithm>

namespace freshet::memo {
namespace {

void spoil_footprint(Footprint& footprint, const Untracked& why) {
  if (!footprint.untracked || (why.lasts() && !footprint.untracked->lasts())) footprint.untracked = why;
  footprint.stamps.clear();
}

}  // namespace

std::vector<Leases::Call*> Leases::chain(std::string_view token) {
  std::vector<Call*> found;
  for (auto next = by_token_.find(token); next != by_token_.end(); next = by_token_.find(found.back()->parent))
    found.push_back(&*next->second);
  return found;
}

void Leases::forget(std::list<Call>::iterator call) {
  weight_ -= call->weight;
  by_token_.erase(call->grant->token);
  calls_.erase(call);
}

// A call is younger than those around it, so none is forgotten while one of those still counts on it.
void Leases::reweigh(std::span<Call* const> calls) {
  for (Call* call : calls) {
    weight_ -= call->weight;
    call->weight = call->expected.size() + call->footprint.stamps.size() +
                   (call->before_snapshot ? call->before_snapshot->size() : 0);
    weight_ += call->weight;
  }
  while (!calls_.empty() && (calls_.size() > kMostCalls || weight_ > kMostStampsInAll ||
                             clock_.now() > calls_.front().began + kLongestCall))
    forget(calls_.begin());
}

void Leases::add(std::shared_ptr<const Grant> grant, std::string_view parent, std::vector<std::string> expected) {
  const std::lock_guard lock(mutex_);
  const std::vector<Call*> around = chain(parent);
  std::optional<Untracked> trouble = grant->obstacle;
  const bool is_too_deep = around.size() >= kDeepestNesting;
  if (is_too_deep)
    trouble.emplace(Untracked::Cause::limit, fmt::format("cached functions are nested over {} deep.", kDeepestNesting));
  Call& call = calls_.emplace_back(
      Call{std::move(grant), std::string(is_too_deep ? "" : parent), clock_.now(), std::move(expected)});
  by_token_.emplace(call.grant->token, std::prev(calls_.end()));
  call.footprint.untracked = trouble;
  for (Call* outer : around) {
    if (trouble) spoil_footprint(outer->footprint, *trouble);
    // Its queries may share the snapshot of a call around it.
    if (!call.before_snapshot) call.before_snapshot = outer->before_snapshot;
  }
  reweigh(std::array{&call});
}

std::shared_ptr<const Grant> Leases::find(std::string_view token, std::string_view user) {
  const std::lock_guard lock(mutex_);
  reweigh({});
  const auto found = by_token_.find(token);
  return found == by_token_.end() || found->second->grant->user != user ? nullptr : found->second->grant;
}

bool Leases::computes(std::string_view token, std::string_view key) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(chain(token), [key](const Call* call) { return call->grant->key == key; });
}

std::optional<Untracked> Leases::begin_query(std::string_view token) {
  const std::lock_guard lock(mutex_);
  const std::vector<Call*> calls = chain(token);
  const Untracked too_many(Untracked::Cause::limit, fmt::format("the call makes over {} queries.", kMostQueries));
  for (Call* call : calls) {
    if (++call->queries > kMostQueries) spoil_footprint(call->footprint, too_many);
  }
  if (calls.empty()) return std::nullopt;
  if (calls.front()->queries > kMostQueries) throw Untracked(too_many);
  return calls.front()->footprint.untracked;
}

void Leases::note(Call& call, const std::string& stamp, const std::string& value) {
  Footprint& footprint = call.footprint;
  if (footprint.untracked) return;
  // A stamp that has had two values must match neither.
  if (const auto [known, is_new] = footprint.stamps.try_emplace(stamp, value); known->second != value)
    known->second.clear();
  if (footprint.stamps.size() <= kMostStamps) return;
  spoil_footprint(footprint, {Untracked::Cause::limit,
                              fmt::format("the call's queries ask for over {} values in all.", kMostStamps)});
}

void Leases::add_query(std::string_view token, const Stamps& stamps) {
  const std::lock_guard lock(mutex_);
  const std::vector<Call*> calls = chain(token);
  for (Call* call : calls) {
    for (const auto& [stamp, value] : stamps) {
      const bool is_early = call->before_snapshot && call->before_snapshot->contains(stamp);
      if (call->before_snapshot && !is_early) call->footprint.is_late = true;
      note(*call, stamp, is_early ? call->before_snapshot->at(stamp) : value);
    }
  }
  reweigh(calls);
}

void Leases::add_value(std::string_view token, const Stamps& stamps, Micros age, Duration life) {
  const std::lock_guard lock(mutex_);
  const std::vector<Call*> calls = chain(token);
  for (Call* call : calls) {
    for (const auto& [stamp, value] : stamps) note(*call, stamp, value);
    call->footprint.age = std::max(call->footprint.age, age);
    call->footprint.expires = std::min(call->footprint.expires, clock_.now() + life);
  }
  reweigh(calls);
}

void Leases::spoil(std::string_view token, const Untracked& why) {
  const std::lock_guard lock(mutex_);
  for (Call* call : chain(token)) spoil_footprint(call->footprint, why);
}

std::vector<std::string> Leases::expected(std::string_view token) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> stamps;
  for (const Call* call : chain(token)) {
    if (!call->before_snapshot && !call->footprint.untracked)
      stamps.insert(stamps.end(), call->expected.begin(), call->expected.end());
  }
  return stamps;
}

void Leases::begin_snapshot(std::string_view token, const Stamps& taken) {
  const std::lock_guard lock(mutex_);
  const std::vector<Call*> calls = chain(token);
  for (Call* call : calls) {
    if (call->before_snapshot) continue;
    call->before_snapshot = call->footprint.stamps;
    call->before_snapshot->insert(taken.begin(), taken.end());
  }
  reweigh(calls);
}

std::optional<Footprint> Leases::end(std::string_view token, std::optional<Duration> life) {
  const std::lock_guard lock(mutex_);
  const std::vector<Call*> calls = chain(token);
  if (calls.empty()) return std::nullopt;
  for (Call* call : calls) {
    if (life) call->footprint.expires = std::min(call->footprint.expires, clock_.now() + *life);
  }
  Footprint footprint = std::move(calls.front()->footprint);
  footprint.elapsed = std::chrono::floor<Micros>(clock_.now() - calls.front()->began);
  forget(by_token_.at(token));
  return footprint;
}

}  // namespace freshet::memo
