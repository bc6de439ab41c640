#pragma once

#include <freshet/error.h>

namespace freshet {

/// The caller asked for a stop while an operation was waiting.
class Stopped : public Error {
 public:
  Stopped() : Error("stopped") {}
};

/// Bytes from a server or from storage do not follow their format.
class FormatError : public Error {
 public:
  using Error::Error;
};

}  // namespace freshet
