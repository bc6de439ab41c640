#pragma once

#include <span>
#include <string>
#include <vector>

#include "memo/sql/tokens.h"
#include "model/shape.h"

namespace freshet::memo {

/// A list with more values, or several with more combinations, is no anchor.
inline constexpr std::size_t kMostStampsOfAQuery = 1000;

/// A literal, a parameter or a list of those, where a column may equal it.
struct Argument {
  std::vector<std::string> values;
  bool may_be_number = false;         ///< The database may get it as one, and not as text.
  bool may_name_the_present = false;  ///< As 'today' does, unless it is compared as text.
  std::string constant;               ///< What stands for it where it is no anchor.
};

/// An application's query, with its constants taken out. A constant that is no anchor bears on no dependency, so the
/// shape only says that there is one, in a way that the derivation cannot take for a value.
class Statement {
 public:
  static constexpr std::size_t kLongest = std::size_t{1} << 20U;

  /// Throws Untracked, as for anything but one SELECT that locks no rows.
  Statement(std::string_view sql, std::span<const std::string> parameters, const Syntax& syntax);

  /// Up to model::kMostAnchors.
  const std::vector<Argument>& arguments() const { return arguments_; }

  /// Those of the arguments that may be anchors.
  model::AnchorSet anchorable() const;

  /// The shape's SQL, in which the arguments of `anchored` are its anchors, in their order.
  std::string sql(model::AnchorSet anchored) const;

 private:
  class Reader;

  std::vector<std::string> pieces_{""};  ///< The text around the arguments.
  std::vector<Argument> arguments_;
  bool has_cte_ = false;
};

}  // namespace freshet::memo
