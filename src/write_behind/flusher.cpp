#include "write_behind/flusher.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace freshet::write_behind {
namespace {

constexpr std::size_t kLargestBatch = 1000;
constexpr std::size_t kLargestBatchBytes = std::size_t{8} << 20U;

/// Leaves out each value that the next write of its key replaces. A delete can do more than remove a value, and an
/// update needs its row, so nothing is left out across one.
std::vector<const model::KeyWrite*> coalesced(std::span<const model::BacklogEntry> entries) {
  std::vector<const model::KeyWrite*> writes;
  std::unordered_map<std::string_view, std::size_t> last_of_key;
  for (const model::BacklogEntry& entry : entries) {
    const auto [last, is_first] = last_of_key.try_emplace(entry.write.key, writes.size());
    if (!is_first && entry.write.value && writes[last->second]->value) writes[last->second] = nullptr;
    last->second = writes.size();
    writes.push_back(&entry.write);
  }
  std::erase(writes, nullptr);
  return writes;
}

/// How many of `entries` go into one transaction.
std::size_t batch_size(std::span<const model::BacklogEntry> entries) {
  std::size_t size = 0;
  for (std::size_t bytes = 0; size < entries.size() && bytes < kLargestBatchBytes; ++size) {
    if (entries[size].generation != entries.front().generation) break;
    bytes += entries[size].write.value ? entries[size].write.value->size() : 0;
  }
  return size;
}

}  // namespace

std::size_t Flusher::step() {
  std::vector<model::BacklogEntry> entries = backlog_.oldest(limit_);
  if (entries.empty()) return 0;
  if (const std::size_t size = batch_size(entries); size < entries.size()) {
    entries.resize(size);
    limit_ = size;
  }
  model::FlushMark mark = target_.read_mark(entries.front().generation);
  // The mark moves on only once all that it covers has left the backlog, or a refusal would be forgotten.
  if (mark.last < entries.front().id) {
    apply(mark, entries);
    mark = target_.read_mark(mark.generation);
  }
  settle(mark, entries);
  return entries.size();
}

void Flusher::apply(const model::FlushMark& mark, std::span<const model::BacklogEntry> entries) {
  model::FlushMark next{mark.generation, entries.back().id};
  const std::size_t limit = std::exchange(limit_, std::max<std::size_t>(1, entries.size() / 2));
  try {
    target_.commit(mark, next, coalesced(entries));
    limit_ = std::min(kLargestBatch, entries.size() < limit ? limit : 2 * limit);
  } catch (const ConnectionError&) {
    throw;
  } catch (const model::Refused& error) {
    if (entries.size() > 1) return;
    next.refusal = fmt::format("SQL refused it: {}", error.what());
    target_.commit(mark, next, {});
    log::error("the write to {} is a dead letter. {}. See `freshet dead-letters`.", quoted(entries.front().write.key),
               next.refusal);
  } catch (const Error& error) {
    throw Error(fmt::format("{}. The oldest write is to {}.", error.what(), quoted(entries.front().write.key)));
  }
}

void Flusher::settle(const model::FlushMark& mark, std::span<const model::BacklogEntry> entries) {
  std::vector<std::string> keys;
  for (const model::BacklogEntry& entry : entries) {
    if (entry.id <= mark.last) keys.push_back(entry.write.key);
  }
  if (keys.empty()) return;
  // Until then only the overlay keeps readers from the old cached value.
  invalidate_(keys);
  const model::EntryId last = entries[keys.size() - 1].id;
  backlog_.settle(last == mark.last ? mark : model::FlushMark{mark.generation, last});
}

}  // namespace freshet::write_behind
