#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "model/store/notes.h"

namespace freshet::memo {

/// The function that a value's name belongs to. The clients end a name in two digests, which are left out. Of any other
/// name it is what comes before the first colon.
std::string_view function_of(std::string_view name);

/// What the gateways have lately seen of a cached function, so that `freshet explain` can find its values and queries.
struct FunctionNote {
  static constexpr std::size_t kMostSessions = 8;
  static constexpr std::size_t kMostShapes = 64;

  std::set<std::string> sessions;  ///< See Session::identity().
  std::set<std::string> shapes;    ///< Their ids.
  std::string obstacle;            ///< Why some call could not be cached, if one could not.

  /// These two keep to the limits, and return whether it has grown.
  bool add_session(const std::string& identity);
  bool add_shape(const std::string& id);

  /// These two throw Error. What other gateways have left is kept, as far as there is room.
  static std::optional<FunctionNote> read(model::Notes& notes, std::string_view function);
  void write(model::Notes& notes, std::string_view function, Millis ttl) const;
};

}  // namespace freshet::memo
