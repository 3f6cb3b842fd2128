#include "web/server.h"

#include <absl/strings/escaping.h>
#include <httplib.h>
#include <sys/random.h>

#include <mutex>

#include "support/error.h"
#include "web/document.h"

namespace heapscope::web {
namespace {

constexpr const char* kLoopback = "127.0.0.1";

std::string random_token() {
  std::string bytes(16, '\0');
  if (getentropy(bytes.data(), bytes.size()) != 0) throw Error("cannot make a token: {}", errno_text());
  return absl::BytesToHexString(bytes);
}

// Any port will do, so that the page can be reached through ssh.
bool names_loopback(std::string_view host) {
  if (const size_t colon = host.find_last_not_of("0123456789"); colon != host.npos && host[colon] == ':')
    host = host.substr(0, colon);
  return host == kLoopback || host == "localhost" || host == "[::1]";
}

// The comparison takes the same time wherever the texts differ.
bool starts_with_secret(std::string_view path, std::string_view secret) {
  if (path.size() < secret.size()) return false;
  unsigned difference = 0;
  for (size_t at = 0; at < secret.size(); ++at) difference |= static_cast<unsigned>(path[at] ^ secret[at]);
  return difference == 0;
}

// The body goes through a provider, because httplib would compress a plain one, which on loopback only costs time.
void send_body(httplib::Response& response, std::string body, const char* type) {
  const size_t size = body.size();
  response.set_content_provider(
      size, type, [body = std::move(body)](size_t offset, size_t length, httplib::DataSink& sink) {
        return offset <= body.size() && length <= body.size() - offset && sink.write(body.data() + offset, length);
      });
}

std::string act(Session& session, const ServerSettings& settings, std::string_view action, const Details& details) {
  if (action == "mark") {
    settings.mark(session.running_pid(details));
  } else if (action == "snapshot") {
    settings.snapshot(session.running_pid(details));
  } else if (action != "refresh") {
    throw Error("There is no such action.");
  }
  return std::to_string(session.refresh());
}

}  // namespace

void serve(Session& session, const ServerSettings& settings) {
  const std::string prefix = fmt::format("/{}/", random_token());
  std::mutex session_mutex;
  const auto handle = [&](const httplib::Request& request, httplib::Response& response) {
    const std::string_view name = std::string_view(request.path).substr(prefix.size());
    if (name.empty()) return send_body(response, document("served"), "text/html; charset=utf-8");
    try {
      const std::lock_guard lock(session_mutex);
      send_body(response,
                request.method == "POST" ? act(session, settings, name, request.params)
                                         : session.answer(name, request.params),
                "application/json");
    } catch (const std::exception& error) {
      response.status = 400;
      response.set_content(error.what(), "text/plain; charset=utf-8");
    }
  };

  httplib::Server server;
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    if (names_loopback(request.get_header_value("Host")) && starts_with_secret(request.path, prefix)) {
      return httplib::Server::HandlerResponse::Unhandled;
    }
    response.status = 403;
    response.set_content("Open the address that 'heapscope view' printed.\n", "text/plain");
    return httplib::Server::HandlerResponse::Handled;
  });
  server.Get(prefix + "[a-z]{0,16}", handle).Post(prefix + "[a-z]{1,16}", handle);
  server.set_default_headers(
      {{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}, {"X-Frame-Options", "DENY"}});
  server.set_payload_max_length(0).set_tcp_nodelay(true);
  // httplib's own choice, SO_REUSEPORT, would let two servers share a port.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });

  const int port = settings.port == 0                              ? server.bind_to_any_port(kLoopback)
                   : server.bind_to_port(kLoopback, settings.port) ? settings.port
                                                                   : -1;
  if (port < 0) throw Error("cannot listen on {}:{}: {}", kLoopback, settings.port, errno_text());
  settings.on_listening(fmt::format("http://{}:{}{}", kLoopback, port, prefix));
  if (!server.listen_after_bind()) throw Error("cannot accept connections: {}", errno_text());
}

}  // namespace heapscope::web
