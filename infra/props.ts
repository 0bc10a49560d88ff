import type { RemovalPolicy, Size } from 'aws-cdk-lib';
import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { Environment } from '../shared/base/scope.ts';

export interface DogearProps {
  /** The path of the project file. */
  readonly project: string;

  /**
   * The environments that get triggers and grants.
   * @default ['production']
   */
  readonly environments?: Environment[];

  /**
   * The network of the functions that touch sources and outputs.
   * @default - no VPC
   */
  readonly vpc?: IVpc;

  /**
   * They need a NAT gateway, or an endpoint for each AWS service in use.
   * @default - the VPC's private subnets
   */
  readonly vpcSubnets?: SubnetSelection;

  /** @default - a new group that allows all outbound traffic */
  readonly securityGroups?: ISecurityGroup[];

  /**
   * Encrypts the state table and bucket.
   * @default - keys that AWS manages
   */
  readonly encryptionKey?: IKey;

  /**
   * The sender of alerts and email actions, verified in SES.
   * @default - none, so alerts can only go to a topic
   */
  readonly mailFrom?: string;

  /**
   * Told when one of the stack's own alarms goes off.
   * @default - the alarms notify nobody
   */
  readonly alarmTopic?: ITopic;

  /**
   * Megabytes for the functions that convert data. A new account may allow no more than the default.
   * @default 3008
   */
  readonly memorySize?: number;

  /**
   * Disk for the functions that convert or copy files. The largest source file must fit, and a File Action copies
   * eight at once.
   * @default Size.gibibytes(10)
   */
  readonly scratchSize?: Size;

  /** @default RetentionDays.THREE_MONTHS */
  readonly logRetention?: RetentionDays;

  /**
   * What becomes of the bookmarks, the users and the logs when the stack is deleted.
   * @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy;
}
