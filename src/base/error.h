#pragma once

#include <freshet/error.h>

namespace freshet {

/// The caller asked for a stop while an operation was waiting.
class Stopped : public Error {
 public:
  Stopped() : Error("stopped") {}
};

/// A server is up, and does not take the user, the password or the database of its URL.
class LoginRefused : public ConnectionError {
 public:
  using ConnectionError::ConnectionError;
};

/// A reply was given up for its size, and with it the connection that it was coming over.
class TooLarge : public Error {
 public:
  using Error::Error;
};

/// Bytes from a server or from storage do not follow their format.
class FormatError : public Error {
 public:
  using Error::Error;
};

}  // namespace freshet
