#include <Eigen/Core>
#include <iostream>

int main() {
    Eigen::Matrix2d fibonacci{{1, 1}, {1, 0}};
    std::cout << (fibonacci * fibonacci * fibonacci * fibonacci).trace() << "\n";
}
