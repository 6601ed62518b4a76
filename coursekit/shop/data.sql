-- The shop as every notebook first finds it. All people and orders are invented.
-- Recorded requests quote these rows, so add new ones rather than change them.

CREATE TABLE customers (
    customer_id TEXT PRIMARY KEY, name TEXT NOT NULL, email TEXT NOT NULL UNIQUE,
    city TEXT NOT NULL, phone TEXT NOT NULL
);
CREATE TABLE orders (
    order_id TEXT PRIMARY KEY, customer_id TEXT NOT NULL REFERENCES customers,
    item TEXT NOT NULL, total REAL NOT NULL, status TEXT NOT NULL, note TEXT NOT NULL
);
CREATE TABLE refunds (
    refund_id INTEGER PRIMARY KEY, order_id TEXT NOT NULL REFERENCES orders,
    amount REAL NOT NULL, date TEXT NOT NULL
);
CREATE TABLE tickets (ticket_id INTEGER PRIMARY KEY, summary TEXT NOT NULL, date TEXT NOT NULL);

INSERT INTO customers VALUES
    ('C-01', 'Ada Okafor', 'ada@example.com', 'Leeds', '555-0101'),
    ('C-02', 'Ben Novak', 'ben@example.com', 'Prague', '555-0102'),
    ('C-03', 'Chloe Martin', 'chloe@example.com', 'Lyon', '555-0103'),
    ('C-04', 'Sam Lee', 'sam.lee@example.com', 'Boston', '555-0104'),
    ('C-05', 'Sam Lee', 'slee@example.org', 'Sydney', '555-0105'),
    ('C-06', 'Maria Garcia', 'maria.g@example.com', 'Madrid', '555-0106'),
    ('C-07', 'Maria Garcia', 'mgarcia@example.org', 'Austin', '555-0107'),
    ('C-08', 'Priya Patel', 'priya@example.com', 'Pune', '555-0108'),
    ('C-09', 'Priya Patel', 'ppatel@example.org', 'Toronto', '555-0109'),
    ('C-10', 'Wei Chen', 'wei@example.com', 'Taipei', '555-0110'),
    ('C-11', 'Wei Chen', 'wchen@example.org', 'Seattle', '555-0111'),
    ('C-12', 'Dina Haddad', 'dina@example.com', 'Amman', '555-0112');

INSERT INTO orders VALUES
    ('ORD-123', 'C-01', 'headphones', 89, 'shipped', 'arrives 2026-03-12'),
    ('ORD-124', 'C-01', 'desk lamp', 40, 'delivered', 'delivered 2026-03-02'),
    ('ORD-456', 'C-02', 'coffee grinder', 120, 'delivered', 'delivered 2026-02-27'),
    ('ORD-457', 'C-02', 'kettle', 35, 'processing', 'ships 2026-03-11'),
    ('ORD-789', 'C-03', 'laptop', 1250, 'delivered', 'delivered 2026-03-04'),
    ('ORD-790', 'C-03', 'monitor', 400, 'delivered', 'delivered 2026-03-05'),
    ('ORD-791', 'C-03', 'office chair', 400, 'delivered', 'delivered 2026-03-06'),
    ('ORD-201', 'C-04', 'backpack', 60, 'shipped', 'arrives 2026-03-13'),
    ('ORD-202', 'C-05', 'keyboard', 75, 'delivered', 'delivered 2026-03-01'),
    ('ORD-203', 'C-06', 'blender', 55, 'cancelled', 'cancelled 2026-02-20'),
    ('ORD-204', 'C-07', 'tent', 210, 'shipped', 'arrives 2026-03-16'),
    ('ORD-205', 'C-08', 'yoga mat', 25, 'delivered', 'delivered 2026-01-15'),
    ('ORD-206', 'C-09', 'camera', 640, 'processing', 'ships 2026-03-12'),
    ('ORD-207', 'C-10', 'rice cooker', 70, 'delivered', 'delivered 2026-03-07'),
    ('ORD-208', 'C-11', 'bike light', 18, 'shipped', 'arrives 2026-03-11');
