#pragma once

#include <functional>
#include <string>

#include "web/session.h"

namespace heapscope::web {

struct ServerSettings {
  int port = 0;  // 0 for any that is free
  std::function<void(const std::string& url)> on_listening;

  // For the page's buttons. They throw Error if the process cannot be asked.
  std::function<void(int pid)> mark;
  std::function<void(int pid)> snapshot;
};

// Serves the page on loopback until the program is ended. Other users and other sites can reach that port, so a request
// must name a loopback host, and its path must start with a random token.
void serve(Session& session, const ServerSettings& settings);

}  // namespace heapscope::web
