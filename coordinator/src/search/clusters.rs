//! k-means in objective space. On a line, each cluster is a run of the sorted values.

const MOST_ROUNDS: usize = 100;

/// The places in one cluster, best first, so that the first is its centre.
pub type Cluster = Vec<usize>;

/// Groups the places by their `fitness` into `most` clusters, or as many as there are distinct
/// values. The best cluster comes first.
pub fn cluster(fitness: &[f64], most: usize) -> Vec<Cluster> {
    let mut order: Vec<usize> = (0..fitness.len()).collect();
    order.sort_by(|&a, &b| fitness[b].total_cmp(&fitness[a]));
    let sorted: Vec<f64> = order.iter().map(|&place| fitness[place]).collect();

    // Lloyd's rounds start from cuts at the widest gaps.
    let gap = |i: usize| sorted[i - 1] - sorted[i];
    let mut edges: Vec<usize> = (1..sorted.len()).filter(|&i| gap(i) > 0.0).collect();
    edges.sort_by(|&a, &b| gap(b).total_cmp(&gap(a)));
    edges.truncate(most - 1);
    edges.extend([0, sorted.len()]);
    edges.sort_unstable();

    for _ in 0..MOST_ROUNDS {
        let mean =
            |run: &[usize]| sorted[run[0]..run[1]].iter().sum::<f64>() / (run[1] - run[0]) as f64;
        let means: Vec<f64> = edges.windows(2).map(mean).collect();
        let mut moved = false;
        for k in 1..means.len() {
            let edge = sorted.partition_point(|&value| value >= (means[k - 1] + means[k]) / 2.0);
            // A move that would empty a cluster is left out.
            if edge != edges[k] && edges[k - 1] < edge && edge < edges[k + 1] {
                (edges[k], moved) = (edge, true);
            }
        }
        if !moved {
            break;
        }
    }
    edges.windows(2).map(|run| order[run[0]..run[1]].to_vec()).collect()
}

#[cfg(test)]
mod tests {
    use dbso_common::random::stream;
    use rand::RngExt;

    use super::*;

    #[test]
    fn clusters_follow_the_gaps_in_fitness_and_lead_with_their_best() {
        let fitness = [0.90, 0.10, 0.52, 0.91, 0.50, 0.92, 0.93, 0.89];
        assert_eq!(cluster(&fitness, 3), [vec![6, 5, 3, 0, 7], vec![2, 4], vec![1]]);
    }

    #[test]
    fn each_member_ends_with_the_nearest_mean_even_across_the_widest_gap() {
        let fitness = [0.0, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5];
        assert_eq!(cluster(&fitness, 2), [vec![7, 6, 5, 4, 3], vec![2, 1, 0]]);
    }

    #[test]
    fn there_are_never_more_clusters_than_distinct_values_nor_empty_ones() {
        let mut random = stream(0, "test", &[]);
        for size in (1..40).cycle().take(2000) {
            let levels = random.random_range(1..12);
            let mut fitness: Vec<f64> =
                (0..size).map(|_| f64::from(random.random_range(0..levels)).powi(3)).collect();
            let clusters = cluster(&fitness, 5);
            let mut places = clusters.concat();
            places.sort_unstable();
            assert_eq!(places, Vec::from_iter(0..size));
            let apart = |a: &Cluster, b: &Cluster| fitness[a[a.len() - 1]] > fitness[b[0]];
            assert!(clusters.windows(2).all(|pair| apart(&pair[0], &pair[1])));
            fitness.sort_by(f64::total_cmp);
            fitness.dedup();
            assert_eq!(clusters.len(), fitness.len().min(5));
        }
    }
}
