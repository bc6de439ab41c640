#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/key_pattern.h"
#include "model/record.h"

// A cached function's query without its literals is a *shape*. The leader follows it as it does a rule, but its keys
// are *stamps*, which hold only a random value. A cached result lists the stamps that its queries found, and is right
// for as long as they are all unchanged.
namespace freshet::model {

inline constexpr std::size_t kMostShapes = 1000;
inline constexpr std::size_t kLongestShape = std::size_t{32} << 10U;
inline constexpr std::size_t kMostShapeBytes = std::size_t{4} << 20U;

/// A shape's *anchors* are the parameters p0, p1 and so on, which stand where a column may equal them.
inline constexpr std::size_t kMostAnchors = 16;
std::string anchor_name(std::size_t place);

/// A bit for each anchor.
using AnchorSet = std::uint32_t;

struct Shape {
  std::string sql;                ///< With named parameters.
  std::vector<std::string> path;  ///< PostgreSQL's schemas. Empty for those of Freshet's own session.

  std::string id() const;
  std::size_t size() const;

  /// For a Request. decode() throws FormatError.
  std::string encode() const;
  static Shape decode(std::string_view text);

  bool operator==(const Shape&) const = default;
};

/// How to spell an anchor's values so that those which the database takes for equal name one stamp. The numbers are
/// stored.
enum class Folding : std::uint8_t {
  unknown,  ///< There is no such way.
  none,     ///< They are equal only if they print alike.
  numeral,  ///< Without needless zeros.
  ascii,    ///< In lower case and without spaces at the end, if they are printable ASCII.
};

/// Nothing if `value` may equal some value that folds to another text.
std::optional<std::string> fold(Folding folding, std::string_view value);

struct Anchor {
  Folding folding = Folding::unknown;
  std::string form;  ///< For Folding::none, what its column can print. See Column::shape.

  bool operator==(const Anchor&) const = default;
};

/// How the leader follows a shape.
struct Tracking {
  /// Is in the name of each stamp. The leader drops them all by choosing another.
  std::string incarnation;
  std::string meaning;  ///< See db::Derivation.
  std::vector<Anchor> anchors;

  /// A query reads a stamp for the values of each of these. The empty set is one of them.
  std::set<AnchorSet> picks;

  /// `folded` has a value for each anchor of `pick`.
  std::string stamp(AnchorSet pick, std::span<const std::string> folded) const;

  /// A stamp that every query with these values has read. Nothing stands for any value.
  std::string stamp_for_change(std::span<const std::optional<std::string_view>> values) const;

  bool operator==(const Tracking&) const = default;
};

struct KnownShape {
  Shape shape;  ///< Empty if the leader has given up on it.
  std::optional<Tracking> tracking;
  std::string refusal;     ///< Why there is none, with the fix.
  bool malformed = false;  ///< The server does not take it. That may be the doing of its anchors.

  bool operator==(const KnownShape&) const = default;
};

/// The part of the Manifest that is about cached functions.
struct ShapeTable {
  std::string session;  ///< The leader's own, as a client would give it. Empty if it has no [memo].
  std::map<std::string, KnownShape, std::less<>> shapes;  ///< By their ids.

  bool is_full() const;
  static bool is_full(std::size_t count, std::size_t bytes) { return count >= kMostShapes || bytes >= kMostShapeBytes; }

  void append_to(std::string& text) const;

  /// Takes `record` if it is one of those. Throws FormatError.
  void read(const Record& record);

  bool operator==(const ShapeTable&) const = default;
};

KeyPattern all_stamps();

/// Of a key that is_stamp().
std::string_view incarnation_of(std::string_view stamp);

}  // namespace freshet::model
