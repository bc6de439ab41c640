#include "redis/cluster/cluster_store.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "model/merged_watermark.h"
#include "redis/client/topology.h"
#include "redis/store/commands.h"
#include "redis/store/tracker.h"

namespace freshet::redis {
namespace {

constexpr std::size_t kKeysInOneTrip = 8192;
constexpr std::size_t kShardsInOnePage = 16;
constexpr std::size_t kMostReadings = 10'000;

// Zero means "never", and a watermark can be older than this machine's uptime.
constexpr Micros kClockStart = std::chrono::hours(24 * 365 * 100);

Micros process_time() {
  return kClockStart + std::chrono::duration_cast<Micros>(now().time_since_epoch());
}

}  // namespace

ClusterStore::ClusterStore(const Endpoint& endpoint, std::string_view name, Duration timeout, Attendance attendance)
    : detours_(endpoint, timeout), attendance_(attendance), absent_(endpoint), slotless_primaries_(endpoint) {
  const std::shared_ptr<const Layout> layout = endpoint.topology->fresh_layout(now() + timeout);
  for (const Node& node : layout->nodes) {
    try {
      shards_.push_back(std::make_unique<Shard>(endpoint, node, name, timeout));
    } catch (const ConnectionError& error) {
      if (attendance == Attendance::all || absent_.all().size() + 1 == layout->nodes.size()) throw;
      absent_.add(node, error.what());
    }
  }
  routes_.assign(model::kSlots, attendance == Attendance::all ? shards_.front().get() : nullptr);
  survey();
}

template <class Work>
void ClusterStore::attempt(Shard& shard, const Work& work) {
  if (shard.commands.commands() == 0 || !shard.failure.empty()) return;
  try {
    work(shard.connection());
  } catch (const Error& error) {
    if (attendance_ == Attendance::all || !is_unavailable(error)) throw;
    shard.failure = error.what();
  }
}

void ClusterStore::exchange() {
  for (const auto& shard : shards_) attempt(*shard, [&](Connection& connection) { connection.start(shard->commands); });
  for (const auto& shard : shards_) {
    shard->replies.clear();
    attempt(*shard, [&](Connection& connection) { shard->replies = connection.run_in_cluster(shard->commands); });
    shard->commands.clear();
  }
  remove_failed();
}

void ClusterStore::remove_failed() {
  for (auto& shard : shards_) {
    if (shard->failure.empty()) continue;
    if (std::ranges::all_of(shards_, [](const auto& each) { return !each || !each->failure.empty(); }))
      throw ConnectionError(shard->failure);
    absent_.add(shard->node(), shard->failure);
    std::ranges::replace(routes_, shard.get(), nullptr);
    failed_.push_back(std::move(shard));
  }
  std::erase(shards_, nullptr);
}

std::map<std::string, std::string> ClusterStore::absences() const {
  std::map<std::string, std::string> found;
  const auto address = [this](const Host& host) { return detours_.endpoint().at(host).address(); };
  for (const auto& [id, absence] : absent_.all()) found.emplace(address(absence.host), absence.failure);
  for (const auto& [host, slots] : orphaned_) {
    model::SlotSet unserved = slots;
    for (const auto& shard : shards_) unserved &= ~shard->owned();
    if (unserved.any()) found.emplace(address(host), fmt::format("the cluster says that {} has failed.", host.text()));
  }
  return found;
}

void ClusterStore::survey() {
  for (const auto& shard : shards_) {
    if (shard->doubted) shard->commands.add({"CLUSTER", "NODES"});
  }
  exchange();
  for (const auto& shard : shards_) {
    if (!shard->replies.empty()) take_survey(*shard, shard->replies.front());
  }
  slotless_primaries_.survey();
  tell_of_moves();
}

void ClusterStore::tell_of_moves() {
  model::SlotSet moving = slotless_primaries_.importing();
  for (const auto& shard : shards_) moving |= shard->moving();
  for (const auto& shard : shards_) shard->hear_of_moves(moving);
}

void ClusterStore::take_survey(Shard& shard, const Reply& reply) {
  const model::SlotSet before = shard.owned();
  Survey survey = shard.take_survey(reply);
  slotless_primaries_.hear_of(survey.slotless);
  orphaned_ = std::move(survey.orphaned);

  // A slot has one owner here, whatever the nodes say: only the one that gets its deletes may speak for it.
  const model::SlotSet gained = shard.owned() & ~before;
  for (std::size_t slot = gained.any() ? 0 : model::kSlots; slot < model::kSlots; ++slot) {
    if (gained[slot]) routes_[slot] = &shard;
  }
  for (const auto& other : shards_) {
    if (other.get() == &shard) continue;
    other->disown(gained);
    const auto heard = survey.others.extract(other->id());
    if (!heard || heard.mapped() != other->owned()) other->doubted = true;
  }
  for (const auto& [id, absence] : absent_.all()) survey.others.erase(id);
  if (!survey.others.empty()) throw ConnectionError("the cluster has a new primary.");
}

void ClusterStore::leave_laggards(std::span<std::optional<model::Watermark>> marks) const {
  const model::Watermark* newest = nullptr;
  for (const std::optional<model::Watermark>& mark : marks) {
    if (mark && mark->resume >= log_start_ && (newest == nullptr || mark->as_of > newest->as_of)) newest = &*mark;
  }
  for (std::optional<model::Watermark>& mark : marks) {
    if (!mark || newest == nullptr) continue;
    const bool is_old = mark->as_of != Micros(0) && mark->as_of + model::kLongestReplay < newest->as_of;
    if (mark->resume < log_start_ || (is_old && mark->applied != newest->applied)) mark.reset();
  }
}

bool ClusterStore::leave_behind(model::Offset start) {
  if (std::ranges::none_of(reports_, [start](const Report& each) { return each.mark && each.mark->resume >= start; }))
    return false;
  log_start_ = start;
  return true;
}

model::Checkpoint ClusterStore::read_checkpoint() {
  for (const auto& shard : shards_) shard->doubted = true;
  survey();
  const Micros asked = process_time();
  for (const auto& shard : shards_) shard->add_read();
  exchange();

  std::vector<Shard::Stored> found;
  std::vector<std::optional<model::Watermark>> marks;
  for (const auto& shard : shards_) {
    const Shard::Stored& stored = found.emplace_back(shard->take_read());
    std::optional<model::Watermark>& mark = marks.emplace_back(stored.mark);
    if (mark && mark->as_of != Micros(0)) mark->as_of = asked - std::max(Micros(0), stored.time - mark->as_of);
  }
  leave_laggards(marks);
  std::optional<model::Watermark> merged = merge_watermarks(marks);

  model::Checkpoint checkpoint;
  readings_.clear();
  reports_.clear();
  for (std::size_t index = 0; index < shards_.size(); ++index) {
    Shard& shard = *shards_[index];
    const std::optional<model::Watermark>& mark = marks[index];
    const model::SlotSet slots = mark ? model::decode_slots(mark->slots) : model::SlotSet();
    reports_.push_back({shard.connection().endpoint().address(), mark, (shard.owned() & ~slots).count()});

    // With no watermark anywhere the leader purges everything. A shard that is ahead of the others is set back to them,
    // and may then lose sight of a sweep that its `as_of` counts on.
    const bool level = mark && mark->applied == merged->applied;
    shard.resume(merged ? slots : shard.owned(), level ? found[index].mark->as_of : Micros(0));
    if (merged) merged->term = std::max(merged->term, found[index].term);
    if (mark && digest(found[index].manifest) == mark->manifest) checkpoint.manifest = found[index].manifest;
  }
  for (const auto& [address, failure] : absences()) reports_.push_back({.address = address, .failure = failure});
  checkpoint.watermark = watermark_ = merged ? merged->encode() : "";
  manifest_ = checkpoint.manifest;
  return checkpoint;
}

void ClusterStore::settle_as_of(Micros as_of) {
  for (; !readings_.empty() && readings_.front().time <= as_of; readings_.pop_front()) {
    for (const auto& [shard, time] : readings_.front().shards) shard->advance(time);
  }
  for (std::size_t index = 0; as_of == Micros(0) && index < shards_.size(); ++index) shards_[index]->advance(as_of);
}

bool ClusterStore::replace_checkpoint(std::string_view expected, const model::Checkpoint& next) {
  if (expected != watermark_) return false;
  const model::Watermark mark = model::Watermark::decode(next.watermark);
  if (!next.manifest.empty()) manifest_ = next.manifest;
  settle_as_of(mark.as_of);

  // A watermark is never sent after its slot. The node is asked what it has left, and gets a new home among that.
  constexpr int kTries = 3;
  std::vector<Shard*> unwritten;
  unwritten.reserve(shards_.size());
  for (const auto& shard : shards_) unwritten.push_back(shard.get());
  for (int tries = 0; !unwritten.empty(); ++tries) {
    if (tries == kTries) throw ConnectionError("the slot of a watermark keeps moving.");
    if (tries > 0) survey();
    std::erase_if(unwritten, [](const Shard* shard) { return !shard->failure.empty(); });
    bool refused = false;
    for (Shard* shard : unwritten) refused = !shard->add_write(mark, manifest_) || refused;
    exchange();
    std::erase_if(unwritten, [&refused](Shard* shard) {
      const Shard::Written written = shard->take_write();
      refused = refused || written == Shard::Written::no;
      return written != Shard::Written::try_again;
    });
    if (refused) return false;
  }
  watermark_ = next.watermark;
  return true;
}

// A shard is told of `begun` only ahead of its first delete, page of a sweep or look at the index of keys, which is
// when a reader needs it.
void ClusterStore::invalidate(std::span<const std::string> keys, const std::optional<model::Position>& begun) {
  if (begun && !covers(begun_, *begun)) begun_ = *begun;
  for (std::size_t done = 0; done < keys.size(); done += kKeysInOneTrip) {
    unlink(keys.subspan(done, std::min(kKeysInOneTrip, keys.size() - done)));
  }
}

void ClusterStore::unlink(std::span<const std::string> keys) {
  struct Sent {
    const std::string* key;
    std::uint16_t slot;
    std::size_t place;
  };

  std::vector<Sent> sent;
  sent.reserve(keys.size());
  for (const std::string& key : keys) {
    if (model::is_reserved(key)) continue;
    const std::uint16_t slot = model::key_slot(key);
    if (routes_[slot] == nullptr) continue;
    Shard& shard = *routes_[slot];
    if (shard.commands.commands() == 0) shard.add_raise(begun_);
    sent.push_back({&key, slot, shard.commands.commands()});
    add_unlink(shard.commands, {&key, 1});
  }
  exchange();

  Pipeline redirected;
  for (const auto& [key, slot, place] : sent) {
    if (routes_[slot] == nullptr) continue;
    Shard& shard = *routes_[slot];
    // If `begun` did not get to the watermark, that has left the node, and no reader goes by it.
    if (!is_about_slot(shard.replies[place])) continue;
    shard.give_up(model::SlotSet().set(slot));
    shard.doubted = true;
    add_unlink(redirected, {key, 1});
  }
  try {
    if (redirected.commands() > 0) detours_.run(redirected);
  } catch (const ConnectionError& error) {
    if (attendance_ == Attendance::all) throw;
    log::debug("a slot has moved to a node that is down, and will be purged: {}", error.what());
  }
}

// A key that moves is announced by the node that it comes to, so the index of keys needs no word of slots.
std::unique_ptr<model::KeyTracker> ClusterStore::track(const std::set<std::string>& prefixes) {
  Tracker::Host host{.exists = [this](std::span<const std::string> keys) { return exists(keys); }};
  for (const auto& shard : shards_) host.servers.push_back(&shard->connection());
  host.flush = [this] {
    for (const auto& shard : shards_) shard->add_raise(begun_);
    exchange();
  };
  return std::make_unique<Tracker>(std::move(host), prefixes);
}

std::vector<Reply> ClusterStore::exists(std::span<const std::string> keys) {
  std::vector<std::pair<Shard*, std::size_t>> places;
  places.reserve(keys.size());
  for (const std::string& key : keys) {
    Shard* shard = routes_[model::key_slot(key)];
    places.emplace_back(shard, shard == nullptr ? 0 : shard->commands.commands());
    if (shard != nullptr) Tracker::add_exists(shard->commands, key);
  }
  exchange();
  std::vector<Reply> replies;
  replies.reserve(keys.size());
  for (const auto& [shard, place] : places)
    replies.push_back(shard == nullptr || !shard->failure.empty() ? Reply() : std::move(shard->replies[place]));
  return replies;
}

// Every shard gets all of it, so that a key's changes are known wherever its slot goes.
void ClusterStore::record_changes(std::string_view entry, Millis keep) {
  for (const auto& shard : shards_) shard->add_record(entry, keep);
  exchange();
  for (const auto& shard : shards_) shard->take_record();
}

model::ScanPage ClusterStore::scan(std::uint64_t cursor, std::string_view glob, std::size_t count) {
  if (cursor == 0) scan_ = {};
  for (std::size_t index = 0; cursor == 0 && index < shards_.size(); ++index)
    scan_.cursors.push_back({shards_[index].get()});
  return scan_page(scan_, glob, count, false);
}

model::ScanPage ClusterStore::scan_strays(std::uint64_t cursor, std::string_view glob, std::size_t count) {
  if (cursor == 0) stray_scan_ = {};
  for (const auto& shard : shards_) {
    if (cursor == 0 && shard->purging().any()) stray_scan_.cursors.push_back({shard.get()});
  }
  return scan_page(stray_scan_, glob, count, true);
}

model::ScanPage ClusterStore::scan_page(Scan& scan, std::string_view glob, std::size_t count, bool strays) {
  std::deque<Cursor>& cursors = scan.cursors;
  scan.shards = std::max(scan.shards, cursors.size());
  std::erase_if(cursors, [](const Cursor& cursor) { return !cursor.shard->failure.empty(); });
  const std::size_t scanned = std::min(cursors.size(), kShardsInOnePage);
  for (std::size_t index = 0; index < scanned; ++index) {
    Shard& shard = *cursors[index].shard;
    shard.add_raise(begun_);
    add_scan(shard.commands, cursors[index].at, glob, count);
    // SCAN is never redirected. It just misses the keys that are away.
    shard.commands.add({"CLUSTER", "NODES"});
    if (!shard.gauge) attempt(shard, [&shard](Connection& connection) { shard.gauge.emplace(connection); });
  }
  exchange();

  model::ScanPage all;
  for (std::size_t index = scanned; index-- > 0;) {
    Shard& shard = *cursors[index].shard;
    if (!shard.failure.empty()) continue;
    model::ScanPage page = scan_page_in(shard.replies[shard.replies.size() - 2]);
    take_survey(shard, shard.replies.back());
    for (std::string& key : page.keys) {
      if (!strays || shard.purging()[model::key_slot(key)]) all.keys.push_back(std::move(key));
    }
    cursors[index].at = page.cursor;
    cursors[index].progress = shard.gauge->fraction(page.cursor, shard.owned());
    if (page.cursor == 0) cursors.erase(cursors.begin() + static_cast<std::ptrdiff_t>(index));
  }
  tell_of_moves();

  all.cursor = cursors.size();
  all.progress = 1;
  for (const Cursor& cursor : cursors) all.progress -= (1 - cursor.progress) / static_cast<double>(scan.shards);
  return all;
}

std::size_t ClusterStore::begin_purge() {
  std::size_t slots = 0;
  for (const auto& shard : shards_) slots += shard->begin_purge();
  return slots;
}

void ClusterStore::end_purge() {
  for (const auto& shard : shards_) shard->end_purge();
}

Micros ClusterStore::time() {
  absent_.require_none_back();
  // Any node soon hears of any move, so one at a time is enough.
  shards_[next_surveyed_++ % shards_.size()]->doubted = true;
  survey();

  for (const auto& shard : shards_) shard->commands.add({"TIME"});
  exchange();
  Reading reading{.time = process_time()};
  for (const auto& shard : shards_) reading.shards.emplace_back(shard.get(), time_in(shard->replies.front()));
  if (readings_.size() == kMostReadings) readings_.pop_back();
  return readings_.emplace_back(std::move(reading)).time;
}

}  // namespace freshet::redis
