#include "net/tls.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace freshet::net {
namespace {

/// Empties this thread's queue of OpenSSL errors, which libpq and the application look at too.
std::string take_tls_error() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return std::system_category().message(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason == nullptr ? "the other side closed the connection" : reason;
}

[[noreturn]] void refuse_tls_file(std::string_view option, const std::string& path, std::string_view content) {
  throw ConfigError(fmt::format("cannot use {} as {}: {}. Name a PEM file with {}.", quoted(path), option,
                                take_tls_error(), content));
}

int send_without_signal(BIO* bio, const char* bytes, int size) {
  const auto socket = static_cast<int>(BIO_get_fd(bio, nullptr));
  const ssize_t sent = ::send(socket, bytes, static_cast<std::size_t>(size), MSG_NOSIGNAL);
  BIO_clear_retry_flags(bio);
  if (sent < 0 && (errno == EAGAIN || errno == EINTR)) BIO_set_retry_write(bio);
  return static_cast<int>(sent);
}

/// OpenSSL's own way of writing raises SIGPIPE, which would end an application that uses the library.
const BIO_METHOD* quiet_socket_method() {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_TYPE_SOCKET, "quiet socket");
    BIO_meth_set_write(made, send_without_signal);
    BIO_meth_set_read(made, BIO_meth_get_read(BIO_s_socket()));
    BIO_meth_set_ctrl(made, BIO_meth_get_ctrl(BIO_s_socket()));
    BIO_meth_set_create(made, BIO_meth_get_create(BIO_s_socket()));
    BIO_meth_set_destroy(made, BIO_meth_get_destroy(BIO_s_socket()));
    return made;
  }();
  return method;
}

}  // namespace

void FreeTls::operator()(ssl_ctx_st* context) const {
  SSL_CTX_free(context);
}

void FreeTls::operator()(ssl_st* session) const {
  SSL_free(session);
}

namespace {

void configure(SSL_CTX* context, const TlsOptions& options) {
  if (context == nullptr) throw ConfigError("OpenSSL cannot start: " + take_tls_error());
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  // Otherwise OpenSSL would ask at the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (options.ca.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else if (SSL_CTX_load_verify_file(context, options.ca.c_str()) != 1) {
    refuse_tls_file("tls_ca", options.ca, "the authorities' certificates");
  }
  if (options.certificate.empty() != options.key.empty()) {
    throw ConfigError("tls_certificate and tls_key go together. Give both, or neither.");
  }
  if (options.certificate.empty()) return;
  if (SSL_CTX_use_certificate_chain_file(context, options.certificate.c_str()) != 1) {
    refuse_tls_file("tls_certificate", options.certificate, "a certificate");
  }
  if (SSL_CTX_use_PrivateKey_file(context, options.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    refuse_tls_file("tls_key", options.key, "the certificate's key, and no passphrase");
  }
}

}  // namespace

void TlsClient::reload() const {
  std::unique_ptr<ssl_ctx_st, FreeTls> context(SSL_CTX_new(TLS_client_method()));
  configure(context.get(), options_);
  const std::lock_guard lock(mutex_);
  context_.swap(context);
}

TlsHandle TlsClient::session_for(const std::string& host) const {
  std::string name = options_.server_name.empty() ? host : options_.server_name;
  const std::lock_guard lock(mutex_);
  TlsHandle session(SSL_new(context_.get()));
  if (!session) throw ConnectionError(take_tls_error());
  SSL_set_connect_state(session.get());
  const bool is_address = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), name.c_str()) == 1;
  if (is_address) return session;
  if (SSL_set1_host(session.get(), name.c_str()) != 1 ||
      SSL_ctrl(session.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) != 1) {
    throw ConnectionError(take_tls_error());
  }
  return session;
}

TlsSession::TlsSession(TlsHandle handle, const Descriptor& socket) : handle_(std::move(handle)) {
  BIO* bio = BIO_new(quiet_socket_method());
  if (bio == nullptr) throw ConnectionError(take_tls_error());
  BIO_set_fd(bio, socket.get(), BIO_NOCLOSE);
  SSL_set_bio(handle_.get(), bio, bio);
}

short TlsSession::shake_hands() {
  ERR_clear_error();
  const int result = SSL_do_handshake(handle_.get());
  if (result == 1) return 0;
  if (const long verdict = SSL_get_verify_result(handle_.get()); verdict != X509_V_OK) {
    ERR_clear_error();
    throw ConnectionError(fmt::format("its certificate is not accepted: {}", X509_verify_cert_error_string(verdict)));
  }
  return awaited_after(result);
}

std::size_t TlsSession::try_send(std::string_view bytes) {
  std::size_t sent = 0;
  ERR_clear_error();
  for (std::size_t record = 0; sent < bytes.size(); sent += record) {
    const std::string_view rest = bytes.substr(sent);
    const int result = SSL_write_ex(handle_.get(), rest.data(), rest.size(), &record);
    if (result != 1 && awaited_after(result) != 0) break;
  }
  return sent;
}

std::string_view TlsSession::try_receive(std::span<char> buffer) {
  std::size_t count = 0;
  ERR_clear_error();
  const int result = SSL_read_ex(handle_.get(), buffer.data(), buffer.size(), &count);
  if (result != 1 && awaited_after(result) != 0) return {};
  return {buffer.data(), count};
}

bool TlsSession::has_pending() const {
  return SSL_pending(handle_.get()) > 0;
}

short TlsSession::awaited_after(int result) const {
  const int problem = SSL_get_error(handle_.get(), result);
  if (problem == SSL_ERROR_WANT_READ) return POLLIN;
  if (problem == SSL_ERROR_WANT_WRITE) return POLLOUT;
  throw ConnectionError(take_tls_error());
}

}  // namespace freshet::net
