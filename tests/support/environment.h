#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"

namespace freshet::support {

/// Throws if the variable is set to anything but a number or nothing.
inline unsigned number_from_environment(const char* name, unsigned otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr || *text == '\0' ? otherwise : parse_integer<unsigned>(text).value();
}

/// Sets an environment variable, and puts it back at the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value) : name_(std::move(name)) {
    if (const char* earlier = std::getenv(name_.c_str())) earlier_ = earlier;
    ::setenv(name_.c_str(), value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { earlier_ ? ::setenv(name_.c_str(), earlier_->c_str(), 1) : ::unsetenv(name_.c_str()); }

 private:
  std::string name_;
  std::optional<std::string> earlier_;
};

}  // namespace freshet::support
