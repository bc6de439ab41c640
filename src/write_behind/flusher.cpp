#include "write_behind/flusher.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "write_behind/ledger.h"

namespace freshet::write_behind {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLargestBatch = 1000;
constexpr std::size_t kLargestBatchBytes = std::size_t{8} << 20U;
constexpr Duration kShortestRestAfterPass = 200ms;
constexpr Duration kLongestRestAfterPass = 10s;

/// How many of `entries` go into one transaction.
std::size_t batch_size(std::span<const model::BacklogEntry> entries) {
  std::size_t size = 0;
  for (std::size_t bytes = 0; size < entries.size() && bytes < kLargestBatchBytes; ++size)
    bytes += entries[size].write.value ? entries[size].write.value->size() : 0;
  return size;
}

void keep_generation(std::vector<model::BacklogEntry>& entries, const std::string& generation) {
  const auto is_of_other = [&](const model::BacklogEntry& entry) { return entry.generation != generation; };
  entries.erase(std::ranges::find_if(entries, is_of_other), entries.end());
}

}  // namespace

Flusher::Progress Flusher::step() {
  const std::size_t asked = was_plain_ ? limit_ : 1;
  std::vector<model::BacklogEntry> entries = backlog_.oldest(asked);
  if (entries.empty()) return Progress::idle;
  const model::FlushMark stored = target_.read_mark(entries.front().generation);
  keep_generation(entries, stored.generation);
  was_plain_ = stored.is_plain();
  // The mark moves on only once what it covers has left the front, or a refusal would be forgotten.
  if (!Ledger(stored).owes(entries.front())) {
    settle(stored, entries, {});
    return Progress::more;
  }

  const model::FlushMark start = starting_point(stored);
  // To end a pass, it must have seen all that the mark speaks of, and so reads the entries after the mark.
  if (!stored.is_plain() || asked < limit_) entries = backlog_.after(start.pass.last, limit_);
  keep_generation(entries, stored.generation);
  if (entries.empty() && !start.earlier) return Progress::idle;
  const std::size_t size = batch_size(entries);
  const bool is_last = size == entries.size() && size < limit_;
  if (size < entries.size()) {
    entries.resize(size);
    limit_ = size;
  }

  if (!apply(stored, start, entries, is_last)) return Progress::more;
  const model::FlushMark moved = target_.read_mark(stored.generation);
  settle(moved, entries, start.pass.holds.empty() || entries.empty() ? model::EntryId() : entries.front().id);
  return is_last ? Progress::caught_up : Progress::more;
}

model::FlushMark Flusher::starting_point(const model::FlushMark& stored) {
  if (stored.is_plain()) pass_began_.reset();
  if (stored.is_plain() || stored.earlier || clock_.now() < next_pass_) return stored;
  if (!pass_began_) {
    pass_began_ = clock_.now();
    setbacks_ = {};
    lost_.clear();
  }
  return {.generation = stored.generation, .earlier = stored.pass};
}

bool Flusher::apply(const model::FlushMark& stored, const model::FlushMark& start,
                    std::span<const model::BacklogEntry> entries, bool is_last) {
  const BatchPlan plan = plan_batch(start, entries, is_last, setbacks_, footprint_of_);
  const auto culprit = [&plan](const model::WriteFailed& error) -> const model::BacklogEntry* {
    if (plan.writes.size() == 1) return plan.writes.front();
    return error.place ? plan.writes.at(*error.place) : nullptr;
  };
  const std::size_t limit = std::exchange(limit_, std::max<std::size_t>(1, entries.size() / 2));
  const Instant began = clock_.now();
  try {
    // A lock that goes within the usual wait changes no order.
    target_.commit(stored, plan.next, plan.writes, start.earlier || !setbacks_.keys.empty());
  } catch (const model::Blocked& error) {
    const model::BacklogEntry* entry = culprit(error);
    if (entry == nullptr) return false;
    note_blocked(*entry, error, clock_.now() - began);
    limit_ = limit;
    return false;
  } catch (const model::Refused& error) {
    // It may fail for want of a write that is held.
    if (const model::BacklogEntry* entry = culprit(error); entry != nullptr && !start.pass.holds.empty()) {
      setbacks_.keys.try_emplace(entry->write.key, false);
      limit_ = limit;
      return false;
    }
    if (entries.size() > 1) return false;
    const model::FlushMark next = refusing(plan.next, entries.front(), fmt::format("SQL refused it: {}", error.what()));
    target_.commit(stored, next, {}, false);
    log::error("the write to {} is a dead letter. {}. See `freshet dead-letters`.", quoted(entries.front().write.key),
               next.refusal);
    return true;
  } catch (const ConnectionError&) {
    throw;
  } catch (const Error& error) {
    if (entries.empty()) throw;
    throw Error(fmt::format("{}. The next write is to {}.", error.what(), quoted(entries.front().write.key)));
  }

  limit_ = std::min(kLargestBatch, entries.size() < limit ? limit : 2 * limit);
  for (const model::BacklogEntry& entry : entries) setbacks_.keys.erase(entry.write.key);
  if (!plan.next.earlier && (start.earlier || stored.is_plain())) {
    // New writes wait during a pass, so passes get a third of the time.
    const Duration took = clock_.now() - std::exchange(pass_began_, std::nullopt).value_or(clock_.now());
    next_pass_ = clock_.now() + std::clamp(2 * took, kShortestRestAfterPass, kLongestRestAfterPass);
  }
  if (plan.next.is_plain() && setbacks_.keys.empty()) {
    setbacks_.rules.clear();
    lost_.clear();
  }
  return true;
}

void Flusher::note_blocked(const model::BacklogEntry& entry, const model::Blocked& error, Duration lost) {
  // That is three other failures, or three locked rows where a try takes a second.
  constexpr Duration kMostLostOnARule = 2500ms;
  report_(Error(fmt::format("{}. That holds up the write to {}.", error.what(), quoted(entry.write.key))));
  setbacks_.keys[entry.write.key] = true;
  const std::string rule = footprint_of_({entry.write.key}).rule;
  lost_[rule] += std::max<Duration>(lost, error.by_lock ? 10ms : 1s);
  if (lost_[rule] > kMostLostOnARule) setbacks_.rules.insert(rule);
}

void Flusher::settle(const model::FlushMark& mark, std::span<const model::BacklogEntry> entries, model::EntryId first) {
  const Ledger ledger(mark);
  model::Settlement settlement{.generation = mark.generation, .first = first};
  std::vector<std::string> keys;
  keys.reserve(entries.size());
  for (const model::BacklogEntry& entry : entries) {
    if (ledger.owes(entry)) {
      settlement.kept.push_back(entry.id);
      continue;
    }
    keys.push_back(entry.write.key);
    settlement.last = entry.id;
    if (entry.id == mark.refused) settlement.refusal = mark.refusal;
    if (!settlement.refusal.empty()) break;
  }
  if (keys.empty()) return;
  std::erase_if(settlement.kept, [&](const model::EntryId& id) { return id > settlement.last; });
  // Until then only the overlay keeps readers from the old cached value.
  invalidate_(keys);
  backlog_.settle(settlement);
}

}  // namespace freshet::write_behind
