// Classes, closures, strings and collections, as an ordinary application has them.
final class Order {
    let customer: String
    var items: [String] = []
    var onShip: (() -> Int)?
    init(_ number: Int) { customer = "customer number \(number % 977) of the shop" }
}

var total = 0
for round in 0..<40 {
    var byCustomer: [String: [Order]] = [:]
    for number in 0..<10_000 {
        let order = Order(number)
        order.items = (0..<number % 4).map { "item \($0) in round \(round), gift-wrapped" }
        order.onShip = { [weak order] in (order?.items.count ?? 0) + round }
        byCustomer[order.customer, default: []].append(order)
    }
    total += byCustomer.values.joined().reduce(0) { $0 + ($1.onShip?() ?? 0) }
}
print(total)
