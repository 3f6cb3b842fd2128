// build: c++ -O2 -g $SRC -o $OUT
// case: - type name=Pear count=100 persistent_count=1
// One living object tells what its `new` makes, so those that were deleted have the name too.
struct Fruit {
  virtual ~Fruit() = default;
};
struct Pear : Fruit {
  double weight = 0;
};

Fruit* volatile ripest;

int main() {
  for (int i = 0; i < 100; i++) {
    delete ripest;
    ripest = new Pear;
  }
}
