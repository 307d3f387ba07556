//! The store on real files.
#![allow(clippy::unwrap_used)]

use std::time::Duration;

use serde_json::json;
use store::Database;
use store::jobs::Jobs;

#[test]
fn a_database_is_migrated_and_a_newer_one_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a/b.sqlite");
    let steps = ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "UPDATE t SET a = a + 1"];
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| Database::open(&path, &steps[..1]).unwrap()))));
    let sum: i64 = Database::open(&path, &steps)
        .unwrap()
        .connection()
        .query_row("SELECT sum(a) FROM t", [], |row| row.get(0))
        .unwrap();
    assert_eq!(sum, 2);
    assert!(Database::open(&path, &steps[..1]).err().unwrap().to_string().contains("newer release"));
    std::fs::write(&path, "this is not a database at all").unwrap();
    assert!(Database::open(&path, &steps).err().unwrap().to_string().contains("b.sqlite"));
}

#[tokio::test]
async fn a_job_is_seen_and_stopped_from_another_store() {
    let folder = tempfile::tempdir().unwrap();
    let [mine, theirs] = [1, 1].map(|most| Jobs::open(Some(folder.path()), most).unwrap());
    let work = async |job: store::jobs::Job| {
        (0..300).for_each(|line| job.log(&line.to_string()));
        job.stop.cancelled().await;
        Err("stopped".into())
    };
    let id = mine.start(json!({"name": "a"}), work).unwrap();
    assert!(mine.start(json!({}), work).is_err());
    assert!(theirs.wait(&id, Duration::from_millis(50)).await.unwrap().is_running());
    assert_eq!(theirs.stop(&id).await.unwrap().state, "stopped");
    assert_eq!(mine.log(&id, true).unwrap().len(), 200);
    assert!(mine.log(&id, true).unwrap().is_empty());
}

#[cfg(feature = "vectors")]
#[test]
fn the_index_agrees_with_exact_search_through_deletes_and_damage() {
    use store::vectors::Vectors;
    let folder = tempfile::tempdir().unwrap();
    let database = Database::open(&folder.path().join("db"), &[store::vector_tables!()]).unwrap();
    let vector = |seed: u32| {
        let raw: Vec<_> =
            blake3::hash(&seed.to_le_bytes()).as_bytes()[..20].iter().map(|byte| f32::from(*byte) - 127.5).collect();
        raw.iter().map(|value| value / raw.iter().map(|value| value * value).sum::<f32>().sqrt()).collect::<Vec<_>>()
    };
    let add = |seeds: std::ops::Range<u32>| {
        database.write(|sql| seeds.into_iter().try_for_each(|seed| Vectors::insert(sql, "m", &vector(seed)).map(drop)))
    };
    let agrees = |vectors: &Vectors| {
        let sql = database.connection();
        (9000..9010).map(vector).all(|query| {
            vectors.search(&sql, "m", &query, 5).unwrap()
                == Vectors::exact(&sql, &query, 5, "SELECT id FROM vectors", []).unwrap()
        })
    };
    let index_folder = folder.path().join("index");
    let vectors = Vectors::new(index_folder.clone());
    database.write(|sql| Vectors::reset(sql, "m")).unwrap();
    add(0..1500).unwrap();
    assert!(agrees(&vectors));
    let nearest = |seed| vectors.search(&database.connection(), "m", &vector(seed), 1).unwrap()[0].0;
    assert!((0..1500).all(|seed| nearest(seed) == i64::from(seed) + 1), "a vector cannot be found");
    add(1500..3000).unwrap();
    assert!(agrees(&Vectors::new(index_folder.clone())));
    let file = index_folder.read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(&file, "damaged").unwrap();
    assert!(agrees(&Vectors::new(index_folder)));
    database.connection().execute("DELETE FROM vectors WHERE id % 10 != 0", []).unwrap();
    assert!(agrees(&vectors));

    database.write(|sql| Vectors::reset(sql, "other")).unwrap();
    assert!(add(0..1).is_err() && vectors.search(&database.connection(), "m", &vector(0), 1).is_err());
}
