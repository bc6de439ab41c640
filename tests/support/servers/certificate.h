#pragma once

#include <string>

#include "support/base_deployment.h"

namespace freshet::support {

/// Makes PATH.pem, which is its own authority, and PATH.key. Returns `path`.
inline std::string make_certificate(const std::filesystem::path& path, const std::string& address) {
  const os::Finished made =
      os::run_program({.arguments = {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                                     "-nodes", "-days", "1", "-subj", "/CN=" + path.filename().string(), "-addext",
                                     "subjectAltName=IP:" + address, "-keyout", path.string() + ".key", "-out",
                                     path.string() + ".pem"}},
                      kPatience);
  if (made.status != 0) throw Error(made.err);
  return path;
}

}  // namespace freshet::support
