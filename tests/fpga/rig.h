// Random products through the driver, with every sum held to the oracle's.
#pragma once

#include "backend/fpga/driver.h"
#include "support/products.h"

typedef struct loaded_products {
    random_products random;
    tri_fpga_matrix matrices[TRI_MAX_PRODUCTS];
    size_t rows_checked; // for each token
} loaded_products;

// Takes the arguments of random_products_make. Release `loaded->random`.
void load_products(loaded_products *loaded, tri_fpga_driver *driver, size_t tokens, size_t cols,
                   size_t group, const size_t heights[TRI_MAX_PRODUCTS]);

tritium_status run_products(loaded_products *loaded, tri_fpga_driver *driver);

// Both, for products that are needed once.
void check_products(tri_fpga_driver *driver, size_t tokens, size_t cols, size_t group,
                    const size_t heights[TRI_MAX_PRODUCTS]);
