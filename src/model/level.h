#pragma once

#include <optional>
#include <string_view>

#include "model/evidence.h"

namespace freshet::model {

/// How old a value may be.
struct Level {
  enum class Kind { eventual, within, after, latest };

  Kind kind = Kind::eventual;
  Micros age{0};  ///< For `within`.
  /// For `after`, the token. For `latest`, a barrier taken since the read began; nothing if none could be had.
  std::optional<Position> position;

  /// Nobody has asked for it: it is a rule's default, which does not hide the application's own data.
  bool is_default = false;
  /// The digest of the rule that the reader goes by, if it has one. The leader must have the same.
  std::string_view definition;
  /// What the rule's SQL means to the reader: see db::Derivation. The leader must agree, if it reads SQL.
  std::string_view meaning;
  /// The application writes these keys, so the watermark speaks only for a value that is known to have been loaded.
  bool needs_origin = false;

  /// Whether the reader has asked for a bound.
  bool is_asked() const { return !is_default && kind != Kind::eventual; }

  /// Whether judging by it takes a watermark, and a value's Origin even while the follower keeps up.
  bool takes_evidence() const { return kind != Kind::eventual || !definition.empty(); }
  bool takes_origin() const { return needs_origin && is_asked(); }

  /// Whether a value that it finds too old is worth replacing: the new one will do for a while, by its own age.
  bool renews() const { return kind == Kind::within && age >= std::chrono::seconds(1); }

  /// Whether a value of this origin is a miss, however young it and the watermark are.
  bool rules_out(Origin::Kind origin) const;

  bool operator==(const Level&) const = default;
};

/// Whether the leader follows the reader's rule. If not, no value is to be stored or believed.
bool is_followed(const Level& level, const Evidence& evidence);

enum class Verdict {
  fresh,
  soon,  ///< The follower is alive and about to get there.
  stale,
};

/// Whether a value of `key`, read no earlier than `evidence`, meets `level`.
Verdict judge(const Level& level, const Evidence& evidence, std::string_view key, const Origin& origin = {});

/// How a watermark stands to one key. Finding that out takes regular expressions.
struct Coverage {
  bool is_spoken_for = false;
  std::optional<Deferral> deferral;
};

/// The same, for a caller that knows the key's coverage by `evidence`.
Verdict judge(const Level& level, const Evidence& evidence, const Coverage& coverage, const Origin& origin);

/// What a replica must have replayed to serve a load of `key` at `level`; nothing if only the primary may. If the
/// value is to be stored, `evidence` must have been read after its lease was taken.
std::optional<Position> replica_floor(const Level& level, const Evidence& evidence, std::string_view key);

}  // namespace freshet::model
