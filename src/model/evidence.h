#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/key_pattern.h"
#include "model/shape.h"
#include "model/slots.h"
#include "model/store/fill_store.h"
#include "model/watermark.h"

namespace freshet::model {

/// The rules whose values a leader lets be cached: the digest of each definition, and its meaning if it has one.
using Definitions = std::map<std::string, std::string, std::less<>>;

/// A ShapeTable, for looking things up.
struct ParsedShapes {
  explicit ParsedShapes(ShapeTable stored);

  ShapeTable table;
  bool is_full = false;
  std::map<std::string, std::string, std::less<>> ids;  ///< Of the shapes that are tracked, by their incarnations.
};

/// A watermark with its patterns compiled.
struct ParsedWatermark {
  std::string text;
  Watermark mark;
  std::shared_ptr<const PatternSet> rules;
  std::shared_ptr<const Definitions> definitions;
  std::shared_ptr<const ParsedShapes> shapes;
  std::shared_ptr<const std::set<KeyPattern>> uncached;  ///< These are `pending` for good.
  std::shared_ptr<const PatternSet> pending;
  std::shared_ptr<const std::vector<PatternSet>> deferred;  ///< One for each of `mark.deferred`, in its order.
  std::shared_ptr<const SlotSet> slots;                     ///< Null but in a cluster.
  bool split_brain = false;                                 ///< See Manifest.

  /// Whether the watermark speaks for `key`: a rule matches it, it is of this shard, and no sweep is still to come for
  /// it.
  bool speaks_for(std::string_view key) const {
    const bool is_followed = is_stamp(key) ? tracks(key) : rules->matches(key) && !pending->matches(key);
    return is_followed && (!slots || (*slots)[key_slot(key)]);
  }

  /// Whether changes still drop this stamp.
  bool tracks(std::string_view stamp) const { return shapes->ids.contains(incarnation_of(stamp)); }

  /// How far `key` trails the watermark; nothing if no rule that matches it has a delete put off.
  std::optional<Deferral> deferral_of(std::string_view key) const;

  /// Changes with the era, the rules and the tables: whenever a value may be wrong however young it is.
  std::string basis() const { return mark.era + mark.manifest; }
};

/// A watermark as a reader has just seen it.
struct Evidence {
  std::shared_ptr<const ParsedWatermark> parsed;  ///< Null if there is none.
  Micros time{0};                                 ///< By the shard's clock, since the read began.
  /// The same as `parsed`; or where there is no watermark, the last that this process has seen. That only says which
  /// rules are followed, and a leader that finds no watermark purges.
  std::shared_ptr<const ParsedWatermark> last;

  std::string basis() const { return last ? last->basis() : "none"; }
};

/// Turns stored watermarks into ParsedWatermarks. It remembers the last of each node, to save work; it never answers
/// from memory for a watermark that the caller has not just read. Thread-safe.
class WatermarkParser {
 public:
  /// See FillStore::read_manifest().
  explicit WatermarkParser(std::function<std::string()> read_manifest) : read_manifest_(std::move(read_manifest)) {}

  /// Null if there is no watermark, its manifest is gone, or it is not that of `node`: see Reading. Throws Error.
  std::shared_ptr<const ParsedWatermark> of(const std::string& watermark, const std::string& node = {});

  /// Throws Error.
  Evidence weigh(const Reading& reading);

  /// For each of the `keys` of a call that has returned these. Throws Error.
  std::vector<Evidence> weigh(const Reading& reading, const std::vector<ShardReading>& shards, std::size_t keys);

  /// Of any node; null if there has been none.
  std::shared_ptr<const ParsedWatermark> last();

 private:
  std::function<std::string()> read_manifest_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const ParsedWatermark>> last_;
  std::shared_ptr<const ParsedWatermark> latest_;  ///< Of any node. All have the same rules.
};

}  // namespace freshet::model
