#pragma once

#include <string>

#include "model/store/backlog.h"

namespace freshet::write_behind {

/// A FlushMark as the two columns of its row. A plain mark is in format 1: an id, and why that entry was refused. Any
/// other is in format 2: its records are in `refusal`, and `last_id` is "v2." and their digest. So `last_id` serves for
/// compare-and-set in both, and a release that cannot hold writes finds no id there, and flushes nothing.
struct StoredMark {
  std::string last_id;
  std::string refusal;

  /// The result is printable ASCII, which the columns take in any encoding.
  static StoredMark of(const model::FlushMark& mark);
  /// Throws FormatError, or ConfigError for the format of a later release.
  model::FlushMark decode(std::string generation) const;
};

}  // namespace freshet::write_behind
