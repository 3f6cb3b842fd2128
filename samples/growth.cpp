// A server that never forgets a session, beside a cache that looks busier but stays the same size.
//
//   c++ -g -O1 -I preload/include samples/growth.cpp -o growth
//   heapscope record -o growth.heapscope -- ./growth
//   heapscope growth growth.heapscope
#include <heapscope.h>

#include <deque>
#include <map>
#include <memory>
#include <string>

struct Session {
  bool is_open = true;
  long user = 0;
  short requests = 0;
  std::string greeting = std::string(2000, 'g');
};

struct Server {
  std::map<long, std::unique_ptr<Session>> sessions;
  std::deque<std::string> recent_replies;

  void serve(long user) {
    sessions[user] = std::make_unique<Session>();
    recent_replies.emplace_back(20000, 'r');
    if (recent_replies.size() > 50) recent_replies.pop_front();
    sessions[user]->is_open = false;  // The growth: it should be erased.
  }
};

Server server;

int main() {
  long user = 0;
  for (const char* phase : {"morning", "noon", "evening"}) {
    for (int request = 0; request < 100; ++request) server.serve(++user);
    heapscope_snapshot(phase);
  }
}
