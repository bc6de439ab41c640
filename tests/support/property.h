#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <cstddef>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace freshet::support {

/// Runs a RapidCheck property on `cases` inputs, the same ones every time. If it does not hold, the current test
/// fails with the shrunk counterexample. The property asserts with RC_ASSERT; an exception fails it too.
template <class Property>
void check_property(Property&& property, int cases = 300) {
  rc::detail::TestParams params;
  params.seed = 20'240'229;
  params.maxSuccess = cases;
  rc::detail::TestListenerAdapter silent;
  const auto result =
      rc::detail::checkTestable(std::forward<Property>(property), rc::detail::TestMetadata{}, params, silent);
  if (result.template is<rc::detail::SuccessResult>()) return;
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  ADD_FAILURE() << message.str();
}

/// Inside a property: an index below `count`, each as likely as the next however early the case.
inline std::size_t pick_index(std::size_t count) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, count));
}

/// Inside a property: up to `most` of `fragments`, joined. Reaches a scanner's corners far sooner than random bytes.
inline std::string pick_text(const std::vector<std::string>& fragments, std::size_t most = 12) {
  std::string text;
  for (std::size_t count = pick_index(most + 1); count > 0; --count) text += fragments[pick_index(fragments.size())];
  return text;
}

/// Inside a property: `bytes` after one to three cuts, gaps, repeats or overwritten bytes.
inline std::string pick_corruption(std::string bytes) {
  for (std::size_t edits = 1 + pick_index(3); edits > 0 && !bytes.empty(); --edits) {
    const std::size_t at = pick_index(bytes.size());
    switch (pick_index(5)) {
      case 0:
        bytes.resize(at);
        break;
      case 1:
        bytes.erase(at, 1 + pick_index(8));
        break;
      case 2:
        bytes.insert(pick_index(bytes.size()), bytes.substr(at, 1 + pick_index(40)));
        break;
      case 3:
        bytes[at] = bytes[pick_index(bytes.size())];
        break;
      default:
        bytes[at] = static_cast<char>(pick_index(256));
    }
  }
  return bytes;
}

}  // namespace freshet::support
