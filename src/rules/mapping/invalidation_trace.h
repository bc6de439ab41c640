#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/change.h"
#include "model/key_pattern.h"
#include "rules/keys/key_template.h"

namespace freshet::rules {

/// Which change of a batch led to which key, for people to look up. It holds nothing of a row but its keys, and is
/// laid out so that noting a key seldom allocates. Once full, it only counts the keys.
class InvalidationTrace {
 public:
  static constexpr std::size_t kMostSteps = 50'000;
  static constexpr std::size_t kMostBytes = std::size_t{2} << 20U;
  /// Of a longer key, the beginning and a hash are kept. A longer value in a pattern stands for any.
  static constexpr std::size_t kLongestKey = 1024;

  /// Names a change among those of this trace.
  using ChangeIndex = std::uint32_t;

  struct TracedChange {
    model::Offset commit = 0;
    Micros time{};
    std::uint32_t table = 0;
    model::Change::Kind kind{};

    bool operator==(const TracedChange&) const = default;
  };

  /// How a change led to a key.
  struct Provenance {
    ChangeIndex origin = 0;
    std::uint32_t rule = 0;
    std::uint16_t dependency = 0;
    bool via = false;
    bool cascade = false;  ///< Only some of the pattern's keys went.

    static Provenance of(ChangeIndex origin, model::LookupId id, bool via = false, bool cascade = false) {
      return {origin, static_cast<std::uint32_t>(id.rule), static_cast<std::uint16_t>(id.dependency), via, cascade};
    }
    auto operator<=>(const Provenance&) const = default;
  };

  /// One key, or one pattern, that a change led to.
  struct Step {
    Provenance from;
    std::uint32_t first_piece = 0;
    std::uint32_t pieces = 0;  ///< One for a key. A pattern has anything at all between each two.

    bool is_pattern() const { return pieces > 1; }
  };

  /// The rules that lose all their keys, by the kind of change and a sentence about it.
  using Wholesale = std::map<std::pair<model::Change::Kind, std::string>, std::set<std::size_t>>;

  /// What is kept of `key`.
  static std::string shortened(std::string_view key);

  /// Makes `change` the current one.
  void begin(const model::Change& change, model::Offset commit, Micros time);
  ChangeIndex current() const { return current_; }

  void add_key(const Provenance& provenance, std::string_view key);

  /// `values` are as for KeyForm::add(), and `whole` is the rule's pattern.
  void add_pattern(const Provenance& provenance, const KeyTemplate& key,
                   std::span<const std::optional<std::string_view>> values, const model::KeyPattern& whole);

  void add_wholesale(model::Change::Kind kind, const std::string& why, std::size_t rule) {
    wholesale_[{kind, why}].insert(rule);
  }

  const std::vector<Step>& steps() const { return steps_; }
  const TracedChange& source(const Provenance& from) const { return sources_[from.origin]; }
  const std::string& table(const Provenance& from) const { return tables_[source(from).table]->name; }
  std::string_view piece(const Step& step, std::size_t index) const;
  const Wholesale& wholesale() const { return wholesale_; }

  /// The pattern of the rule of a step that is a pattern.
  const model::KeyPattern& whole(const Step& step) const { return wholes_.at(step.from.rule); }

  /// Whether `key` has the pieces of a step that is a pattern in their places.
  bool fits(const Step& step, std::string_view key) const;

  /// How many keys and patterns there was no room for. Their origin is the last such change of its table and kind.
  const std::map<Provenance, std::uint64_t>& unnamed() const { return unnamed_; }

  /// For one that is complete, and is to be kept.
  void shrink();

  /// About its size in memory.
  std::size_t weight() const;

 private:
  /// A change may lead to no key, so there is room for more of them than of steps.
  bool is_full() const {
    return steps_.size() >= kMostSteps || text_.size() >= kMostBytes || sources_.size() >= 4 * kMostSteps;
  }
  ChangeIndex shared_source(const TracedChange& change);
  bool add_step(const Provenance& provenance);
  void add_piece(std::string_view piece);
  void drop_if_repeated();

  std::vector<std::shared_ptr<const model::Relation>> tables_;
  std::vector<TracedChange> sources_;
  std::vector<Step> steps_;
  std::vector<std::uint32_t> piece_ends_;
  std::string text_;
  std::map<std::size_t, model::KeyPattern> wholes_;
  Wholesale wholesale_;
  std::map<std::pair<std::uint32_t, model::Change::Kind>, ChangeIndex> shared_sources_;
  std::map<Provenance, std::uint64_t> unnamed_;
  ChangeIndex current_ = 0;
};

}  // namespace freshet::rules
