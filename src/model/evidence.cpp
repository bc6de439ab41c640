#include "model/evidence.h"

#include <algorithm>

#include "base/text.h"
#include "model/manifest.h"

namespace freshet::model {
namespace {

std::shared_ptr<const PatternSet> compile_rules(const Manifest& manifest) {
  std::set<KeyPattern> patterns;
  for (const auto& [definition, pattern] : manifest.rules) patterns.insert(pattern);
  return std::make_shared<const PatternSet>(patterns);
}

std::shared_ptr<const Definitions> definitions_in(const Manifest& manifest) {
  auto definitions = std::make_shared<Definitions>();
  for (const auto& [definition, pattern] : manifest.rules) {
    if (!manifest.uncached.contains(definition)) definitions->emplace(definition, manifest.meaning_of(definition));
  }
  return definitions;
}

std::shared_ptr<const std::set<KeyPattern>> uncached_in(const Manifest& manifest) {
  auto patterns = std::make_shared<std::set<KeyPattern>>();
  for (const auto& [definition, why] : manifest.uncached) patterns->insert(manifest.rules.at(definition));
  return patterns;
}

std::shared_ptr<const PatternSet> compile_pending(const ParsedWatermark& next, const ParsedWatermark* last) {
  if (last != nullptr && last->mark.purging == next.mark.purging && last->mark.sweeping == next.mark.sweeping &&
      last->uncached == next.uncached) {
    return last->pending;
  }
  std::set<KeyPattern> patterns = next.mark.pending();
  patterns.insert(next.uncached->begin(), next.uncached->end());
  return std::make_shared<const PatternSet>(patterns);
}

std::shared_ptr<const std::vector<PatternSet>> compile_deferred(const Deferrals& deferrals,
                                                                const ParsedWatermark* last) {
  constexpr auto kPattern = &Deferrals::value_type::first;
  if (last != nullptr && std::ranges::equal(last->mark.deferred, deferrals, {}, kPattern, kPattern))
    return last->deferred;
  auto compiled = std::make_shared<std::vector<PatternSet>>();
  compiled->reserve(deferrals.size());
  for (const auto& [pattern, deferral] : deferrals) compiled->emplace_back(std::set{pattern});
  return compiled;
}

}  // namespace

ParsedShapes::ParsedShapes(ShapeTable stored) : table(std::move(stored)), is_full(table.is_full()) {
  for (const auto& [id, known] : table.shapes) {
    if (known.tracking) ids.emplace(known.tracking->incarnation, id);
  }
}

std::optional<Deferral> ParsedWatermark::deferral_of(std::string_view key) const {
  std::optional<Deferral> worst;
  std::size_t index = 0;
  for (const auto& [pattern, deferral] : mark.deferred) {
    const PatternSet& keys = (*deferred)[index++];
    if (!key.starts_with(pattern.prefix) || !keys.matches(key)) continue;
    if (!worst) worst = deferral;
    worst->cover(deferral);
  }
  return worst;
}

std::shared_ptr<const ParsedWatermark> WatermarkParser::of(const std::string& watermark, const std::string& node) {
  if (watermark.empty()) return nullptr;
  std::unique_lock lock(mutex_);
  const auto known = last_.find(node);
  std::shared_ptr<const ParsedWatermark> last = known == last_.end() ? latest_ : known->second;
  lock.unlock();
  if (last && last->text == watermark && last->mark.node == node) return last;

  auto next =
      std::make_shared<ParsedWatermark>(ParsedWatermark{.text = watermark, .mark = Watermark::decode(watermark)});
  const Watermark& mark = next->mark;
  if (mark.node != node) return nullptr;
  if (!node.empty()) {
    const bool same_slots = last && last->slots && last->mark.slots == mark.slots;
    next->slots = same_slots ? last->slots : std::make_shared<const SlotSet>(decode_slots(mark.slots));
  }
  if (last && last->mark.manifest == mark.manifest) {
    next->rules = last->rules;
    next->definitions = last->definitions;
    next->uncached = last->uncached;
    next->shapes = last->shapes;
    next->split_brain = last->split_brain;
  } else {
    const std::string manifest = read_manifest_();
    if (digest(manifest) != mark.manifest) return nullptr;
    Manifest decoded = Manifest::decode(manifest);
    next->rules = compile_rules(decoded);
    next->definitions = definitions_in(decoded);
    next->uncached = uncached_in(decoded);
    next->shapes = std::make_shared<const ParsedShapes>(std::move(decoded.memo));
    next->split_brain = !decoded.split_brain.empty();
  }
  next->pending = compile_pending(*next, last.get());
  next->deferred = compile_deferred(mark.deferred, last.get());
  lock.lock();
  // Each failover brings a new id.
  constexpr std::size_t kMostNodes = 2048;
  if (last_.size() > kMostNodes) last_.clear();
  last_[node] = latest_ = next;
  return next;
}

Evidence WatermarkParser::weigh(const Reading& reading) {
  const std::shared_ptr<const ParsedWatermark> parsed = of(reading.watermark, reading.node);
  return {parsed, reading.time, reading.watermark.empty() ? last() : parsed};
}

std::vector<Evidence> WatermarkParser::weigh(const Reading& reading, const std::vector<ShardReading>& shards,
                                             std::size_t keys) {
  std::vector<Evidence> evidences(keys, weigh(reading));
  for (const ShardReading& shard : shards) {
    const Evidence evidence = weigh(shard.reading);
    for (const std::size_t place : shard.keys) evidences[place] = evidence;
  }
  return evidences;
}

std::shared_ptr<const ParsedWatermark> WatermarkParser::last() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

}  // namespace freshet::model
