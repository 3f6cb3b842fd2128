#include "cli/command.h"

int main(int count, char** words) { return heapscope::cli::run(std::vector<std::string>(words + 1, words + count)); }
