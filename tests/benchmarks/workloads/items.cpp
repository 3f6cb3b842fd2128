// usage: items COUNT
// A heap that debug information describes: each item is six blocks, held by two containers in no order.
#include <cstdlib>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

struct Item {
  std::string name = std::string(40, 'x');
  std::vector<int> values = std::vector<int>(8);
  std::shared_ptr<Item> parent;
};

std::unordered_map<uint64_t, std::shared_ptr<Item>>* items;
std::map<uint64_t, std::string>* names;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  items = new std::unordered_map<uint64_t, std::shared_ptr<Item>>;
  names = new std::map<uint64_t, std::string>;
  std::mt19937_64 random;
  std::shared_ptr<Item> last;
  for (long left = std::strtol(argv[1], nullptr, 10); left > 0; left--) {
    const auto item = std::make_shared<Item>();
    if (left % 10 != 0) item->parent = last;
    (*items)[random()] = last = item;
    (*names)[random()] = item->name;
  }
}
