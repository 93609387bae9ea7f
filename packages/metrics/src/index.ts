export { SteerbeamError } from "@steerbeam/core-native";
