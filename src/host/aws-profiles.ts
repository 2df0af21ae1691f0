export { awsProfiles } from '../upstream/auth/aws/profiles.ts';
