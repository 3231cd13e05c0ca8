#[path = "Scorer.rs"]
mod scorer;

fn main() {
    let bytes = std::fs::read("rows").unwrap();
    let rows: Vec<f32> = bytes.chunks(4).map(|b| f32::from_le_bytes(b.try_into().unwrap())).collect();
    for _ in 0..$PASSES {
        let (mut total, start) = (0.0, std::time::Instant::now());
        for row in std::hint::black_box(&rows).chunks(scorer::N_FEATURES) {
            total += f64::from(scorer::predict_margin(row).unwrap()[0]);
        }
        println!("{} {total}", start.elapsed().as_nanos());
    }
}
