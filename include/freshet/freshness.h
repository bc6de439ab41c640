#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace freshet {

/// A place in the database's history: it stands for every commit up to there. Its text can go in a cookie or a
/// message, and is valid in any process that reads the same database.
class Position {
 public:
  /// Reads what text() gave. Throws ConfigError.
  static Position parse(std::string_view text);

  /// ASCII letters, digits and hyphens. Its form and its length are not fixed.
  const std::string& text() const { return text_; }

  /// Whether this stands for every commit that `other` does. Across a crash or a failover, neither covers the other.
  bool covers(const Position& other) const;

  bool operator==(const Position&) const = default;

 private:
  explicit Position(std::string text) : text_(std::move(text)) {}

  std::string text_;
};

/// How old a cached value may be. Whatever cannot be shown to be fresh enough is loaded instead. All levels but
/// eventual() need a running follower, and a rule that matches the key; without them, every read loads.
class Freshness {
 public:
  /// Any cached value. It is stale only for as long as the follower lags.
  static Freshness eventual() { return Freshness(Kind::eventual); }

  /// Has every commit that was visible `age` before the read began.
  static Freshness within(std::chrono::microseconds age) { return Freshness(Kind::within, age); }

  /// Has every commit that `position` stands for. Take one after a write, to read that write anywhere.
  static Freshness after(Position position) { return Freshness(Kind::after, {}, std::move(position)); }

  /// Has every commit that was visible when the read began. Needs Options::position.
  static Freshness latest() { return Freshness(Kind::latest); }

 private:
  friend class Cache;
  enum class Kind { eventual, within, after, latest };

  explicit Freshness(Kind kind, std::chrono::microseconds age = {}, std::optional<Position> position = {})
      : kind_(kind), age_(age), position_(std::move(position)) {}

  Kind kind_;
  std::chrono::microseconds age_;
  std::optional<Position> position_;
};

}  // namespace freshet
